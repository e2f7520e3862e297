"""explore, and reading what it found."""

import gzip
import json
from pathlib import Path
from typing import Any

from harness.proxy import Record
from harness.shell import Done, call

NO_FINDING = {"inconclusive", "flaky", "healed", "test-hit", "survived", "not-reached"}


def explore(*words: object, **options: Any) -> Done:
    """A search that may find something, but must not fail."""
    done = call("kubefault", "explore", *words, ok=False, **options)
    assert done.returncode in (0, 1), done.stderr
    return done


def trials(*folders: object) -> list[Record]:
    return list(json.loads(call("kubefault", "report", "--json", *folders, ok=False).stdout)["trials"])


def findings(*folders: object) -> list[Record]:
    return [trial for trial in trials(*folders) if trial["result"] not in NO_FINDING]


def results(*folders: object) -> dict[str, str]:
    return {trial["name"]: trial["result"] for trial in trials(*folders)}


def contents(folder: Path) -> dict[Path, str]:
    """The text of every file below a folder, with the evidence unpacked."""
    files = [path for path in folder.rglob("*") if path.is_file()]
    return {
        path: gzip.decompress(path.read_bytes()).decode() if path.suffix == ".gz" else path.read_text()
        for path in files
    }
