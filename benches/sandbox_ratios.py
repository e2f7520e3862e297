"""How long a sandbox takes to start and to reset, and what a second one gains. Started by benches/sandbox."""

import os
import re
import ssl
import sys
import time
from contextlib import ExitStack
from pathlib import Path
from statistics import median
from subprocess import DEVNULL
from tempfile import TemporaryDirectory, mkdtemp

import httpx

from harness.cluster import Cluster
from harness.proxy import client
from harness.shell import ROOT, TARGET, call, isolate, started, until

SEEDS = ["--rule", "{match: {verb: get}, fault: {delay: 1ms}}", "--seeds"]
WAITING = ["sh", "-c", "kubectl get --raw /api/v1/namespaces/default && sleep 3"]
WAITING_TRIALS = 60


def bare_start() -> float:
    """From starting etcd and kube-apiserver, as the test suite runs them, until /readyz passes. Their keys exist."""
    cluster = Cluster(Path(mkdtemp(dir=".")).resolve())
    commands = cluster.commands()
    with ExitStack() as stack:
        tls = ssl.create_default_context(cafile=cluster.ca.cert)
        http = stack.enter_context(client(f"127.0.0.1:{cluster.port}", tls, cluster))

        def is_ready() -> bool:
            try:
                return http.get("/readyz").is_success
            except httpx.TransportError:
                return False

        began = time.monotonic()
        for name in ("etcd", "apiserver"):
            stack.callback(stack.enter_context(started(*commands[name], stdout=DEVNULL)).kill)
        until(is_ready, "the bare apiserver")
        return time.monotonic() - began


def logged_times(what: str, *words: object) -> list[float]:
    log = call("kubefault", *words, env={"KUBEFAULT_LOG": "debug"}).stderr
    return [int(each) / 1000 for each in re.findall(rf"sandbox (?:{what}) in (\d+) ms", log)]


def sandbox_start() -> list[float]:
    """From reading the options until /readyz passes, and until the baseline is taken with the controllers at work."""
    return logged_times("answered|started", "run", "--sandbox", "--", "true")


def resets(count: int) -> list[float]:
    """Each follows a `helm install --wait` of the example chart."""
    install = ["helm", "install", "app", ROOT / "examples/chart", "--wait"]
    return logged_times("reset", "explore", "-j", 1, "--sandbox", "-o", "resets", *SEEDS, count, "--", *install)


def search(jobs: int) -> float:
    """The whole command, with its starts and reference runs."""
    began = time.monotonic()
    call("kubefault", "explore", "--sandbox", "-o", f"j{jobs}", "-j", jobs, *SEEDS, WAITING_TRIALS, "--", *WAITING)
    return time.monotonic() - began


def main(rounds: int) -> int:
    sandbox_start()
    bare, ours = [], []
    for _ in range(rounds):
        bare.append(bare_start())
        ours.append(sandbox_start())
    ready = median(times[0] for times in ours)
    start = median(times[1] for times in ours)
    reset = median(resets(4 * rounds))
    one = search(1)
    two = search(2)
    rows = [
        ("start / bare apiserver's", start, median(bare), "at most 1.2", start <= 1.2 * median(bare)),
        ("of which to /readyz / bare apiserver's", ready, median(bare), "", True),
        ("reset / start", reset, start, "at most 0.1", reset <= 0.1 * start),
        ("-j 1 / -j 2", one, two, "at least 1.6", one >= 1.6 * two),
    ]
    print("| | Seconds | Ratio | Aim |\n|---|---|---|---|")
    for name, above, below, aim, is_met in rows:
        print(f"| {name} | {above:.2f} / {below:.2f} | {above / below:.2f} | {aim}{'' if is_met else ': missed'} |")
    return 0 if all(is_met for *_, is_met in rows) else 1


if __name__ == "__main__":
    os.environ["PATH"] = f"{TARGET}/release:{os.environ['PATH']}"
    with TemporaryDirectory() as home:
        isolate(Path(home))
        os.chdir(home)
        sys.exit(main(int(sys.argv[1]) if sys.argv[1:] else 5))
