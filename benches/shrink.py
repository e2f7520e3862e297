"""How the time that `kubefault shrink` spends on its own work grows with the firings in a journal.

    cargo build --release
    PYTHONPATH=tests/cluster python benches/shrink.py

Each firing is a 500 on another pod, followed by a retry. The command fails only under the first, which
is the one that the search finds last. The time is the CPU time of the shrink process, without its trials.
It needs Linux and curl, and exits 1 if ten times the firings take over 12 times as long.
"""

import argparse
import json
import os
import subprocess
import sys
import tempfile
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from typing import Any

from harness.shell import TARGET, isolate

MOST_GROWTH = 12
PODS = "/api/v1/namespaces/default/pods"
RULE = {"name": "noise", "match": {"resource": "pods"}, "probability": 0.5, "at": "request", "fault": {"status": 500}}
COMMAND = f"""
server=$(sed -n 's/.*server: //p' "$KUBECONFIG")
curl -fsSo /dev/null --cacert "$KUBEFAULT_DIR/ca.crt" "$server{PODS}/pod-0"
"""
CURL_FAILED = 22


class Upstream(BaseHTTPRequestHandler):
    def do_GET(self) -> None:
        self.send_response(200)
        self.send_header("Content-Length", "0")
        self.end_headers()

    def log_message(self, *_: Any) -> None:
        pass


def write_journal(path: Path, firings: int) -> None:
    with path.open("w") as file:

        def line(kind: str, time: float, **fields: object) -> None:
            record = {"type": kind, "t": round(time, 6), "epoch": 0, **fields}
            print(json.dumps(record, separators=(",", ":")), file=file)

        def request(number: int, name: str, status: int, ended_by: str) -> None:
            time = number / 1000
            what = {"method": "GET", "verb": "get", "resource": "pods", "namespace": "default", "name": name}
            how = {"path": f"{PODS}/{name}", "protocol": "h2", "user_agent": "operator/v1"}
            end = {"status": status, "answered": time, "ended_by": ended_by}
            line("request", time, request=number, conn=1, started=time, **what, **how, **end)

        line("start", 0, format=1, seed=7, mode="terminate", by_command=True, profile={"rules": [RULE]})
        for index in range(firings):
            number = 2 * index + 1
            where = {"rule": "noise", "key": "get pods", "n": number, "at": "request"}
            line("fault", number / 1000, **where, fault=RULE["fault"], conn=1, request=number)
            request(number, f"pod-{index}", 500, "injected")
            request(number + 1, f"pod-{index}", 200, "complete")
        line("connection", firings / 500, conn=1, started=0, alpn="h2", ended_by="client")
        line("end", firings / 500, exit=CURL_FAILED)


def own_seconds(binary: Path, home: Path, journal: Path) -> float:
    output = home / "shrunk.yaml"
    words: list[str | Path] = [binary, "shrink", journal, "-o", output, "--kubeconfig", home / "kubeconfig"]
    with subprocess.Popen([*words, "--", "sh", "-c", COMMAND], stdout=subprocess.DEVNULL) as process:
        # It is left unreaped for a moment, so that its times can still be read apart from its children's.
        os.waitid(os.P_PID, process.pid, os.WEXITED | os.WNOWAIT)
        fields = Path(f"/proc/{process.pid}/stat").read_text().rpartition(")")[2].split()
    assert process.returncode == 0
    assert "object: pod-0}" in output.read_text(), output.read_text()
    user, system = int(fields[11]), int(fields[12])
    return (user + system) / os.sysconf("SC_CLK_TCK")


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--binary", type=Path, default=TARGET / "release/kubefault")
    parser.add_argument("--firings", type=int, default=10_000, help="in the smaller journal")
    parser.add_argument("--rounds", type=int, default=5, help="the least time of these is taken")
    options = parser.parse_args()

    server = ThreadingHTTPServer(("127.0.0.1", 0), Upstream)
    threading.Thread(target=server.serve_forever, daemon=True).start()
    kubeconfig = {
        "current-context": "c",
        "contexts": [{"name": "c", "context": {"cluster": "c"}}],
        "clusters": [{"name": "c", "cluster": {"server": f"http://127.0.0.1:{server.server_port}"}}],
    }
    times = []
    with tempfile.TemporaryDirectory() as folder:
        home = Path(folder)
        isolate(home)
        (home / "kubeconfig").write_text(json.dumps(kubeconfig))
        print("| Firings | shrink's own CPU time |\n|---|---|")
        for firings in (options.firings, 10 * options.firings):
            write_journal(home / "journal", firings)
            times.append(min(own_seconds(options.binary, home, home / "journal") for _ in range(options.rounds)))
            print(f"| {firings:,} | {times[-1]:.2f} s |", flush=True)
    growth = times[1] / times[0]
    print(f"\nIt grows {growth:.1f} times; the limit is {MOST_GROWTH}.")
    return 0 if growth <= MOST_GROWTH else 1


if __name__ == "__main__":
    sys.exit(main())
