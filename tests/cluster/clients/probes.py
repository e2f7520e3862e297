"""Has any of the real clients do one action, and passes on what it says.

A client that starts quickly is a command, run once for each job. The JVM, Python and Node are slow to start, so each
is one resident process for all its jobs. A resident reads a Job from each line of its input, as JSON, and runs them
all at once. It answers with lines such as {"id": 1, "kind": "saw", "text": "ADDED first"}; Line lists the kinds.
"""

import dataclasses
import itertools
import json
import os
import shutil
import subprocess
import sys
import threading
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from queue import Queue
from typing import Literal, NamedTuple

import yaml

from harness.cluster import Cluster
from harness.shell import ROOT, TARGET, Env, need, started

COMMON = {"list", "pages", "custom", "create", "upload", "update", "watch"}
ACTIONS = {
    "kubectl": COMMON | {"discover", "exec", "exec-spdy", "logs", "forward", "pod"},
    "helm": {"list", "create", "upgrade", "install-or-upgrade", "discover"},
    "client-go": COMMON | {"inform", "discover", "lead", "deadline"},
    "urllib3": COMMON | {"exec", "idle", "discover", "reason"},
    "aiohttp": COMMON | {"exec"},
    "node": COMMON | {"inform", "exec"},
    "fabric8": COMMON | {"inform", "exec"},
    "java": COMMON | {"inform"},
    "kube-rs": COMMON | {"inform", "discover"},
}
RUNTIMES = {"urllib3": "urllib3", "aiohttp": "aiohttp", "node": "node", "fabric8": "jvm", "java": "jvm"}
BUILT = TARGET / "debug/probes"
RESIDENTS: dict[str, list[object]] = {
    "urllib3": [sys.executable, "-m", "clients.python.with_urllib3"],
    "aiohttp": [sys.executable, "-m", "clients.python.with_aiohttp"],
    "node": ["node", "node/probe.js"],
    "jvm": ["java", f"@{BUILT}/java.args"],
}
EXEC = ["exec", "box", "--namespace", "default", "--", "sh", "-c", "echo start; sleep 3"]
UPLOAD_BYTES = 1 << 20
GADGETS = ROOT / "tests/cluster/gadgets/crd.yaml"


@dataclasses.dataclass
class Job:
    """The namespace holds the ConfigMaps `first` and `second`, and `version` is from just before they were made."""

    client: str
    action: str
    kubeconfig: str
    namespace: str
    version: str
    timeout: int | None = None


class Line(NamedTuple):
    """An event that the client saw, an error with its causes, or the end of the job."""

    kind: Literal["saw", "error", "done"]
    text: str = ""


class Probes:
    def __init__(self, cluster: Cluster, folder: Path, processes: ExitStack) -> None:
        self.folder = folder
        self.processes = processes
        self.residents: dict[str, Resident] = {}
        self.starting = threading.Lock()
        self.upload = folder / "upload"
        self.upload.write_text("x" * UPLOAD_BYTES)
        self.gadget = folder / "gadget.json"
        self.gadget.write_text(
            json.dumps({"apiVersion": "example.com/v1", "kind": "Gadget", "metadata": {"name": "a"}})
        )
        cluster.kubectl("apply", "-f", GADGETS)
        cluster.wait_until_established("-f", GADGETS)
        cluster.kubectl("api-resources", env={"KUBECACHEDIR": str(folder / "cache")})
        self.discovery = folder / f"cache/discovery/127.0.0.1_{cluster.port}"

    @contextmanager
    def run(self, job: Job, env: Env | None = None) -> Iterator[Queue[Line]]:
        """`env` is for commands. A resident's job is left to end by itself, once its proxy has gone."""
        if job.client in RUNTIMES:
            yield self.resident(RUNTIMES[job.client]).give(job)
            return
        env = {"KUBECONFIG": job.kubeconfig, "KUBECACHEDIR": str(self.cache(job)), **(env or {})}
        if job.action == "exec-spdy":
            env["KUBECTL_REMOTE_COMMAND_WEBSOCKETS"] = "false"
        with started(*self.command(job), env=env, stderr=subprocess.PIPE) as process, following(process) as lines:
            yield lines

    def resident(self, runtime: str) -> "Resident":
        with self.starting:
            if runtime not in self.residents:
                self.residents[runtime] = Resident(runtime, self.folder / f"{runtime}.log", self.processes)
            return self.residents[runtime]

    def cache(self, job: Job) -> Path:
        """kubectl has usually cached discovery already. Without that, every fault would strike discovery first."""
        cache = Path(job.kubeconfig).with_name("cache")
        if job.client == "kubectl" and job.action not in ("discover", "custom"):
            server = yaml.safe_load(Path(job.kubeconfig).read_text())["clusters"][0]["cluster"]["server"]
            name = server.removeprefix("https://").replace(":", "_")
            shutil.copytree(self.discovery, cache / "discovery" / name, dirs_exist_ok=True)
        return cache

    def command(self, job: Job) -> list[object]:
        seconds = job.timeout or 0
        if job.client == "client-go":
            return [BUILT / "client-go", f"-timeout={seconds}s", f"-from={job.version}", job.action, job.namespace]
        if job.client == "kube-rs":
            timeout = [seconds] if seconds else []
            return [TARGET / "debug/examples/kube_rs_probe", job.action, job.namespace, job.version, *timeout]
        if job.client == "helm":
            install = ["install", "app", str(ROOT / "examples/chart"), "--disable-openapi-validation"]
            helm = {
                "list": ["list"],
                "create": install,
                "upgrade": ["upgrade", *install[1:]],
                "install-or-upgrade": ["upgrade", "--install", *install[1:]],
                "discover": [*install, "--dry-run=server"],
            }
            return ["helm", "--namespace", job.namespace, *helm[job.action]]
        kubectl = {
            "list": ["get", "configmaps"],
            "pages": ["get", "configmaps", "--chunk-size=1"],
            "custom": ["create", "--validate=false", "-f", str(self.gadget)],
            "create": ["create", "configmap", "app"],
            "pod": ["run", "app", "--image=app"],
            "upload": ["create", "configmap", "app", f"--from-file={self.upload}"],
            "update": ["label", "configmap", "first", "a=b"],
            "watch": ["get", "configmaps", "--watch"],
            "discover": ["api-resources"],
            "exec": EXEC,
            "exec-spdy": EXEC,
            "logs": ["logs", "box", "--namespace", "default", "--follow"],
            "forward": ["port-forward", "box", "--namespace", "default", "--address", "127.0.0.1", ":80"],
        }
        # The flag adds to every URL, even when it is 0.
        limit = [f"--request-timeout={seconds}s"] if seconds else []
        return ["kubectl", "--namespace", job.namespace, *limit, *kubectl[job.action]]


@contextmanager
def probing(cluster: Cluster, folder: Path) -> Iterator[Probes]:
    need("kubectl", "helm", "node", "java", str(BUILT / "client-go"), str(TARGET / "debug/examples/kube_rs_probe"))
    with ExitStack() as processes:
        yield Probes(cluster, folder, processes)


@contextmanager
def following(process: "subprocess.Popen[str]") -> Iterator[Queue[Line]]:
    """What a command says, until it ends or the block ends it."""
    lines: Queue[Line] = Queue()

    def read_errors() -> None:
        assert process.stderr
        # Each write is taken whole, so that an error of several lines stays together.
        while chunk := os.read(process.stderr.fileno(), 1 << 16):
            lines.put(Line("error", chunk.decode(errors="replace")))

    def read() -> None:
        assert process.stdout
        errors = threading.Thread(target=read_errors)
        errors.start()
        for line in process.stdout:
            lines.put(Line("saw", line.rstrip()))
        errors.join()
        lines.put(Line("done"))

    reader = threading.Thread(target=read)
    reader.start()
    try:
        yield lines
    finally:
        process.kill()
        reader.join()


class Resident:
    def __init__(self, runtime: str, log: Path, processes: ExitStack) -> None:
        self.log = log
        self.ids = itertools.count()
        self.jobs: dict[int, Queue[Line]] = {}
        self.writing = threading.Lock()
        errors = processes.enter_context(log.open("w"))
        command = started(*RESIDENTS[runtime], cwd=ROOT / "tests/cluster", stdin=subprocess.PIPE, stderr=errors)
        self.process = processes.enter_context(command)
        reader = threading.Thread(target=self.read)
        reader.start()
        processes.callback(reader.join)
        processes.callback(self.process.kill)

    def give(self, job: Job) -> Queue[Line]:
        with self.writing:
            assert self.process.poll() is None, self.log.read_text()
            number = next(self.ids)
            self.jobs[number] = Queue()
            print(json.dumps({"id": number, **dataclasses.asdict(job)}), file=self.process.stdin, flush=True)
            return self.jobs[number]

    def read(self) -> None:
        assert self.process.stdout
        for line in self.process.stdout:
            reply = json.loads(line)
            self.jobs[reply["id"]].put(Line(reply["kind"], reply["text"]))
        with self.writing:
            for lines in self.jobs.values():
                lines.put(Line("error", f"the probe died; see {self.log}"))
                lines.put(Line("done"))
