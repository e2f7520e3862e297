"""kubefault, driven as a user drives it."""

import json
import signal
import ssl
import subprocess
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

import httpx

from harness.cluster import PODS, Cluster
from harness.shell import Done, Env, call, read_until, started, until

MODES = ["terminate", "passthrough"]
# One request, which kubectl does not retry when its connection is lost.
GET = ["kubectl", "get", "--raw", PODS]
EXEC = ["kubectl", "exec", "box", "--", "sh", "-c", "echo start; sleep 3; exit 7"]
SPDY = {"KUBECTL_REMOTE_COMMAND_WEBSOCKETS": "false", "KUBECTL_PORT_FORWARD_WEBSOCKETS": "false"}
WEBSOCKET: Env = {}
# Shortens client-go's 45 s.
QUICK_PINGS = {"HTTP2_READ_IDLE_TIMEOUT_SECONDS": "1", "HTTP2_PING_TIMEOUT_SECONDS": "1"}

Record = dict[str, Any]


def run(*words: object, **options: Any) -> Done:
    """`kubefault run`, with no summary, which may fail."""
    return call("kubefault", "run", "--quiet", *words, ok=False, **options)


def run_until(is_enough: Callable[[list[Record]], object], journal: Path, *words: object) -> Done:
    """`kubefault run`, whose `--timeout` or `--for` runs out once the faults in its journal are enough."""
    journal.unlink(missing_ok=True)
    with started("kubefault", "run", "--quiet", "--journal", journal, *words, stderr=subprocess.PIPE) as process:
        until(lambda: journal.exists() and is_enough(records(journal, "fault")), "enough faults")
        process.send_signal(signal.SIGALRM)
        stdout, stderr = process.communicate()
    return subprocess.CompletedProcess(process.args, process.returncode, stdout, stderr)


def variant(folder: Path, name: str, changes: dict[str, str]) -> Path:
    """A built-in with some of its text changed, as a user would copy it."""
    text = call("kubefault", "profiles", name).stdout
    for old, new in changes.items():
        assert old in text
        text = text.replace(old, new)
    (folder / "variant.yaml").write_text(text)
    return folder / "variant.yaml"


def records(journal: Path, kind: str, **fields: object) -> list[Record]:
    lines = map(json.loads, journal.read_text().split("\n")[:-1])
    return [line for line in lines if line["type"] == kind and all(line.get(k) == v for k, v in fields.items())]


def firings(journal: Path) -> list[tuple[int, str, str, int]]:
    return [(line["epoch"], line["rule"], line["key"], line["n"]) for line in records(journal, "fault")]


def verdicts(journal: Path) -> list[Record]:
    return list(json.loads(call("kubefault", "report", "--json", journal).stdout)["verdicts"])


class Proxy:
    """A running `kubefault serve`."""

    def __init__(self, folder: Path) -> None:
        self.dir, self.journal_file, self.log = folder / "proxy", folder / "journal.jsonl", folder / "log"
        self.kubeconfig = self.dir / "kubeconfig"
        self.env = {"KUBECONFIG": str(self.kubeconfig), "KUBEFAULT_DIR": str(self.dir)}

    @property
    def journal(self) -> Path:
        """The journal, with all that has happened so far. Records gather for a moment, and a report writes them out."""
        transport = httpx.HTTPTransport(uds=str(self.dir / "control.sock"))
        # A proxy that has stopped has written everything.
        with httpx.Client(transport=transport, timeout=60) as control, suppress(httpx.ConnectError):
            control.get("http://kubefault/v1/report")
        return self.journal_file

    def call(self, *words: object, env: Env | None = None, **options: Any) -> Done:
        return call(*words, env={**self.env, **(env or {})}, **options)

    def switch(self, *words: object) -> None:
        self.call("kubefault", "switch", *words)

    def rule(self, rule: str) -> None:
        self.switch("--rule", rule)

    def status(self) -> Record:
        return dict(json.loads(self.call("kubefault", "status", "--json").stdout))

    def wait_for(self, kind: str, **fields: object) -> Record:
        return until(lambda: records(self.journal_file, kind, **fields), f"a {kind} record with {fields}")[0]

    def tls(self) -> ssl.SSLContext:
        return ssl.create_default_context(cafile=self.dir / "ca.crt")

    def http(self, cluster: Cluster, http2: bool = True) -> httpx.Client:
        return client(self.status()["listen"], self.tls(), cluster, http2)


def client(address: str, tls: ssl.SSLContext, cluster: Cluster, http2: bool = True) -> httpx.Client:
    headers = {"Authorization": f"Bearer {cluster.token}"}
    return httpx.Client(base_url=f"https://{address}", verify=tls, http2=http2, headers=headers, timeout=60)


@contextmanager
def serving(folder: Path, *flags: object, env: Env | None = None, port: int = 0) -> Iterator[Proxy]:
    folder.mkdir(exist_ok=True)
    proxy = Proxy(folder)
    listen = f"127.0.0.1:{port}"
    words = ["kubefault", "serve", "--listen", listen, "--dir", proxy.dir, "--journal", proxy.journal_file, *flags]
    with proxy.log.open("w") as log, started(*words, stderr=log, env=env, grace=60) as process:
        try:
            read_until(process, "export KUBECONFIG")
        except AssertionError as error:
            raise AssertionError(proxy.log.read_text()) from error
        yield proxy
    assert "panicked" not in proxy.log.read_text()
