"""Records what a released kubefault does, for tests/proxy/released.rs to hold later ones to.

    python tests/released/record.py BINARY CHECKOUT OUTPUT

CHECKOUT is the source of that release. The output for a release is recorded once and never again.
"""

import base64
import http.client
import json
import os
import re
import ssl
import subprocess
import sys
import tempfile
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from typing import Any

HERE = Path(__file__).parent
SEEDS = [0, 7, 2**64 - 1]
ROUNDS = 6


class Upstream(BaseHTTPRequestHandler):
    """Answers every request with an empty object."""

    def answer(self) -> None:
        self.send_response(200)
        self.send_header("Content-Length", "2")
        self.end_headers()
        self.wfile.write(b"{}")

    do_GET = do_POST = do_PUT = do_PATCH = do_DELETE = answer

    def log_message(self, *_: Any) -> None:
        pass


class Release:
    """The binary, aimed at an upstream of our own."""

    def __init__(self, binary: str, scratch: Path, port: int) -> None:
        self.binary = binary
        self.journal = scratch / "journal"
        self.kubeconfig = scratch / "kubeconfig"
        config = {
            "current-context": "c",
            "contexts": [{"name": "c", "context": {"cluster": "c"}}],
            "clusters": [{"name": "c", "cluster": {"server": f"http://127.0.0.1:{port}"}}],
        }
        self.kubeconfig.write_text(json.dumps(config))

    def output(self, *arguments: str) -> str:
        return subprocess.run([self.binary, *arguments], check=True, capture_output=True, text=True).stdout

    def records(self, flags: list[str], command: list[str]) -> list[dict[str, Any]]:
        files = ["--kubeconfig", str(self.kubeconfig), "--journal", str(self.journal)]
        self.output("run", *files, *flags, "--", *command)
        return [json.loads(line) for line in self.journal.read_text().splitlines()]

    def rules(self, *flags: str) -> Any:
        return self.records(list(flags), ["true"])[0]["profile"]["rules"]


def flags(release: Release) -> dict[str, list[str]]:
    listing = release.output("--help").split("Commands:")[1].split("Options:")[0]
    commands = [name for name in re.findall(r"^  (\w+)", listing, re.M) if name != "help"]
    found = {}
    for command in commands:
        text = release.output(command, "--help").split("Examples:")[0]
        found[command] = re.findall(r"^(?:  (?=-\w, )| {6})((?:-\w, )?--[\w-]+(?: <[^>]+>)?)", text, re.M)
    return found


def profiles(release: Release, checkout: Path) -> list[dict[str, Any]]:
    paths = sorted([*checkout.glob("profiles/*.yaml"), *checkout.glob("examples/**/*.yaml")])
    found = []
    for path in paths:
        text = path.read_text()
        if not re.search(r"^rules:", text, re.M):
            continue
        entry = {"text": text, "rules": release.rules("-p", str(path))}
        if path.parent.name == "profiles":
            entry["builtin"] = path.stem
        found.append(entry)
    return found


def draws(release: Release) -> list[dict[str, Any]]:
    """The firings of draws.yaml while requests.txt is sent, one request at a time."""
    send = [sys.executable, __file__, "send"]
    found = []
    for seed in SEEDS:
        records = release.records(["-p", str(HERE / "draws.yaml"), "--seed", str(seed)], send)
        faults = [record for record in records if record["type"] == "fault"]
        firings = [f"{f['rule']} {f['key']} #{f['n']} {json.dumps(f['fault'], separators=(',', ':'))}" for f in faults]
        found.append({"seed": seed, "rounds": ROUNDS, "firings": firings})
    return found


def send() -> None:
    kubeconfig = Path(os.environ["KUBECONFIG"]).read_text()
    server = re.findall(r"https://([\d.:]+)", kubeconfig)[0]
    authority = re.findall(r"certificate-authority-data: (\S+)", kubeconfig)[0]
    trust = ssl.create_default_context(cadata=base64.b64decode(authority).decode())
    for line in (HERE / "requests.txt").read_text().splitlines() * ROUNDS:
        connection = http.client.HTTPSConnection(server, context=trust)
        method, path = line.split()
        connection.request(method, path)
        connection.getresponse().read()
        connection.close()


def record(binary: str, checkout: str, output: str) -> None:
    server = ThreadingHTTPServer(("127.0.0.1", 0), Upstream)
    threading.Thread(target=server.serve_forever, daemon=True).start()
    with tempfile.TemporaryDirectory() as scratch:
        release = Release(binary, Path(scratch), server.server_port)
        texts = (HERE / "rules.txt").read_text().splitlines()
        parts: dict[str, list[Any]] = {
            "flags": [{"command": command, "flags": found} for command, found in flags(release).items()],
            "rules": [{"text": text, "rules": release.rules("--rule", text)} for text in texts],
            "profiles": profiles(release, Path(checkout)),
            "draws": draws(release),
        }
    Path(output).mkdir(exist_ok=True)
    for name, entries in parts.items():
        (Path(output) / f"{name}.jsonl").write_text("".join(json.dumps(entry) + "\n" for entry in entries))


if __name__ == "__main__":
    if sys.argv[1:] == ["send"]:
        send()
    else:
        record(*sys.argv[1:])
