"""Records the observations that crates/oracle/tests/recorded.rs judges, from small searches of real programs.

Name the recordings to make, or none for all of them. It needs kubefault, go-operator, helm and a sandbox's programs on
PATH, and tests/cluster on PYTHONPATH. `benches/observations` sees to those.
"""

import gzip
import json
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import Any

from harness.operators import GO_OPERATOR, PYTHON_OPERATOR
from harness.shell import ROOT

RECORDED = ROOT / "crates/oracle/tests/recorded"


def aim(faults: str, *matches: str) -> list[object]:
    only = [word for match in matches for word in ("--only", match)]
    return ["--faults", faults, *only, "--patience", "5s", "--settle-time", "1s"]


SECRET = "{step: create, verb: create, resource: secrets}"
GO_AIM = aim("crash,lost-reply", SECRET, "{step: delete, verb: update}")
PYTHON_AIM = aim("crash,lost-reply", SECRET, "{step: delete, verb: patch}")
HELM = ["--sandbox", "--offline", "--", "helm", "install", "app", ROOT / "examples/chart", "--wait"]

SEARCHES: dict[str, list[object]] = {
    "helm": [*aim("500,lost-reply", "{resource: secrets, verb: update}"), *HELM],
    "go-bugs": [*GO_AIM, *GO_OPERATOR.words("blind-retry", "early-finalizer")],
    "python-sound": [*PYTHON_AIM, *PYTHON_OPERATOR.words()],
}


def contents(path: Path) -> Any:
    return json.loads(gzip.decompress(path.read_bytes()))["contents"]


def record(name: str, folder: Path) -> None:
    command = ["kubefault", "explore", "-o", folder, *SEARCHES[name]]
    search = subprocess.run([str(word) for word in command], check=False)
    if search.returncode not in (0, 1):
        sys.exit(f"the search for {name} failed")
    keep(name, folder)


def keep(name: str, folder: Path) -> None:
    """Keeps the observations of the reference runs, and of each trial's first run."""
    recording: dict[str, Any] = {"references": [], "trials": {}}
    for path in sorted(folder.glob("results.evidence/*.json.gz")):
        saved = contents(path)
        if path.name.startswith("references."):
            recording["references"] = [each["run"]["observation"] for each in saved["runs"]]
            continue
        evidence = saved["runs"][0]["result"].get("Ok")
        if evidence is None:
            sys.exit(f"{path.name} was inconclusive; record {name} again")
        # One run may have carried the faults of several trials.
        names = "+".join(trial["name"] for trial in saved["trials"])
        recording["trials"][names] = evidence["run"]["observation"]
    text = json.dumps(recording, separators=(",", ":"))
    (RECORDED / f"{name}.json.gz").write_bytes(gzip.compress(text.encode(), mtime=0))


def main() -> None:
    names = sys.argv[1:] or list(SEARCHES)
    for name in names:
        if name not in SEARCHES:
            sys.exit(f"there is no recording {name!r}; choose among {', '.join(SEARCHES)}")
    for name in names:
        with tempfile.TemporaryDirectory() as folder:
            record(name, Path(folder))


if __name__ == "__main__":
    main()
