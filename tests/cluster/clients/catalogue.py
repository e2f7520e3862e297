"""Makes or checks the catalogue of what each client prints under each cause. Run it by benches/catalogue."""

import argparse
import hashlib
import json
import os
import re
import sys
import tempfile
import time
from collections.abc import Iterable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from importlib import metadata
from pathlib import Path
from queue import Empty, Queue
from typing import NamedTuple

import tomllib
import yaml

from clients.cases import CASES, CAUSES, LIST, NOT_MEASURED, Case
from clients.probes import ACTIONS, Job, Line, Probes, probing
from clients.stable import stable
from clients.stage import Stage, staged
from harness.cluster import Cluster, running
from harness.proxy import Proxy, records
from harness.shell import ROOT, TARGET, isolate

MEASURED = ROOT / "profiles/symptoms/measured.json"
# Most trials wait for a client's retries, so there are many more of them at once than cores.
WORKERS = 24
# Under some faults a client has two errors, by a race. One that was recorded has this many chances to recur.
ATTEMPTS = 6
# Go replays a refused stream for about 70 s, which is the longest wait of any trial.
PATIENCE = 150
# A watcher that recovers never ends, so it counts as silent this many seconds after its fault.
WATCH_PATIENCE = 15


class Key(NamedTuple):
    cause: str
    action: str
    client: str


Catalogue = dict[Key, str]


def trials() -> dict[Key, Case]:
    return {
        Key(cause, case.action, client): case
        for cause in CAUSES
        if cause not in NOT_MEASURED
        for case in CASES.get(cause, [LIST])
        for client in case.clients
        if case.action in ACTIONS[client]
    }


@dataclass
class Bench:
    cluster: Cluster
    probes: Probes

    def measure(self, keys: Iterable[Key], recorded: Catalogue) -> Catalogue:
        """What each client prints now, or "" if it prints nothing."""
        cases = trials()
        with ThreadPoolExecutor(WORKERS) as pool:
            texts = {key: pool.submit(self.confirm, key, cases[key], recorded.get(key, "")) for key in keys}
        return {key: text.result() for key, text in texts.items()}

    def confirm(self, key: Key, case: Case, recorded: str) -> str:
        if not recorded:
            return self.attempt(key, case, WATCH_PATIENCE if key.action in ("watch", "inform") else PATIENCE)
        for _ in range(ATTEMPTS):
            text = self.attempt(key, case, PATIENCE)
            # Only errors differ by a race, and silence is slow to hear.
            if text in (recorded, ""):
                break
        return text

    def attempt(self, key: Key, case: Case, patience: float) -> str:
        errors = []
        with staged(self.cluster, self.probes.folder, *self.flags(key, case)) as stage:
            if case.after:
                self.prepare(stage, stage.job(key.client, case.after))
            for _ in range(case.runs):
                with self.probes.run(stage.job(key.client, key.action, case.timeout), case.env) as lines:
                    errors.append(listen(lines, stage.proxy, patience, endless=key.action == "inform"))
        text = stable("\n".join(errors))
        if text and not fired(stage.proxy):
            print(*key, "failed, and no fault had fired, so this is left out:", text, file=sys.stderr)
            return ""
        return text

    def prepare(self, stage: Stage, job: Job) -> None:
        job.kubeconfig = str(stage.proxy.dir / "direct-kubeconfig")
        with self.probes.run(job) as lines:
            errors = listen(lines, stage.proxy, PATIENCE, endless=False)
        assert not errors, errors

    def flags(self, key: Key, case: Case) -> list[object]:
        cause = CAUSES[key.cause]
        flags = cause.get("flags", [])
        if "rule" in cause:
            return ["--rule", cause["rule"], *flags]
        if not case.edits:
            return ["-p", key.cause, *flags]
        text = (ROOT / f"profiles/{key.cause}.yaml").read_text()
        for before, after in case.edits.items():
            assert before in text, f"{key.cause} no longer says {before!r}"
            text = text.replace(before, after)
        edited = self.probes.folder / f"{'-'.join(key)}.yaml"
        edited.write_text(text)
        return ["-p", edited, *flags]


def fired(proxy: Proxy) -> bool:
    return bool(records(proxy.journal, "fault"))


def listen(lines: Queue[Line], proxy: Proxy, patience: float, endless: bool) -> str:
    """A job's errors, or only the first if it carries on after one. Patience starts to run out at the fault."""
    errors = ""
    deadline = time.monotonic() + PATIENCE
    while time.monotonic() < deadline:
        if fired(proxy):
            deadline = min(deadline, time.monotonic() + patience)
        try:
            line = lines.get(timeout=1)
        except Empty:
            continue
        if line.kind == "error":
            errors += line.text
        if line.kind == "done" or (endless and errors):
            break
    return errors


def load() -> Catalogue:
    cases = json.loads(MEASURED.read_text())["cases"]
    return {Key(case["cause"], case["action"], name): text for case in cases for name, text in case["prints"].items()}


def save(catalogue: Catalogue, measured: set[str]) -> None:
    """`measured` names the causes that have just been run."""
    prints: dict[tuple[str, str], dict[str, str]] = {}
    for key in trials():
        if catalogue.get(key):
            prints.setdefault((key.cause, key.action), {})[key.client] = catalogue[key]
    cases = [{"cause": cause, "action": action, "prints": texts} for (cause, action), texts in prints.items()]
    rules = json.loads(MEASURED.read_text())["rules"] | {cause: fingerprint(cause) for cause in measured}
    rules = {cause: rules[cause] for cause, _ in prints}
    MEASURED.write_text(json.dumps({"clients": versions(), "rules": rules, "cases": cases}, indent=1) + "\n")


def fingerprint(cause: str) -> str:
    """It changes with the cause's rules, so that the suite can tell which causes must be run again."""
    if "rule" in CAUSES[cause]:
        rules = yaml.safe_load(CAUSES[cause]["rule"])
    else:
        rules = yaml.safe_load((ROOT / f"profiles/{cause}.yaml").read_text())["rules"]
    return hashlib.sha256(json.dumps(rules, sort_keys=True).encode()).hexdigest()[:8]


def versions() -> dict[str, str]:
    def find(pattern: str, path: str) -> str:
        return str(re.findall(pattern, (ROOT / path).read_text())[0])

    crates = tomllib.loads((ROOT / "Cargo.lock").read_text())["package"]
    return {
        "kubectl": find(r"kubernetes-client=(\S+)", "tests/cluster/install"),
        "helm": find(r"kubernetes-helm=(\S+)", "tests/cluster/install"),
        "client-go": find(r"k8s.io/client-go v(\S+)", "tests/cluster/clients/go/go.mod"),
        "urllib3": metadata.version("kubernetes"),
        "aiohttp": metadata.version("kubernetes_asyncio"),
        "node": find(r'client-node": "(.*)"', "tests/cluster/node/package.json"),
        "fabric8": find(r">kubernetes-client<.*\s*<version>(.*)<", "examples/java/pom.xml"),
        "java": find(r">client-java<.*\s*<version>(.*)<", "examples/java/pom.xml"),
        "kube-rs": next(crate["version"] for crate in crates if crate["name"] == "kube"),
    }


def differences(recorded: Catalogue, measured: Catalogue) -> list[str]:
    return [
        f"{' '.join(key)}\n  was: {recorded.get(key, '')!r}\n  now: {text!r}"
        for key, text in measured.items()
        if text != recorded.get(key, "")
    ]


def main() -> None:
    parser = argparse.ArgumentParser("benches/catalogue")
    parser.add_argument("--check", action="store_true", help="write nothing, and fail if anything differs")
    parser.add_argument("only", nargs="?", default="", help="a regular expression for 'CAUSE ACTION CLIENT'")
    options = parser.parse_args()
    keys = [key for key in trials() if re.search(options.only, " ".join(key))]
    if not keys:
        parser.error(f"no trial matches {options.only!r}")
    recorded = load()
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        isolate(folder)
        os.environ["PATH"] = f"{TARGET}/debug:{os.environ['PATH']}"
        with running(folder) as cluster, probing(cluster, folder) as probes:
            measured = Bench(cluster, probes).measure(keys, recorded)
    changes = differences(recorded, measured)
    print(*changes, f"{len(keys)} trials, of which {len(changes)} differ from {MEASURED.name}", sep="\n")
    if options.check:
        sys.exit(1 if changes else 0)
    save(recorded | measured, {key.cause for key in keys})


if __name__ == "__main__":
    main()
