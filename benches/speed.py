"""Whole searches over the same kinds of fault, timed beside another version. Started by benches/against."""

import argparse
import json
import os
import re
import resource
import time
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory

from harness.operators import GO_OPERATOR
from harness.shell import ROOT, TARGET, call, isolate

# Both versions plan these kinds, so they do the same work.
SHARED_KINDS = (
    "crash,lost-reply,lag,gap,time-travel,conflict,slow-write,"
    "cut-body,429,500,503,goaway,expired-watch,cut-exec,handshake"
)


@dataclass
class Search:
    name: str
    words: list[object]
    # What a version that runs one trial at a time by default is given, so that it uses the machine too.
    jobs_of_other: int = 1


SEARCHES = [
    Search("helm", ["--sandbox", "--offline", "--", "helm", "install", "app", ROOT / "examples/chart", "--wait"]),
    Search("go: sound", GO_OPERATOR.words(), jobs_of_other=4),
]


def cpu_seconds() -> float:
    used = resource.getrusage(resource.RUSAGE_CHILDREN)
    return used.ru_utime + used.ru_stime


def measure(binary: Path, search: Search, folder: Path, *flags: object) -> float:
    began, cpu = time.monotonic(), cpu_seconds()
    done = call(binary, "explore", "-o", folder, "--faults", SHARED_KINDS, *flags, *search.words, ok=False)
    seconds = time.monotonic() - began
    assert done.returncode in (0, 1), done.stderr
    trials = json.loads((folder / "results.json").read_text())["trials"]
    (summary,) = re.findall(r"^\d+ trials: .*", done.stdout, re.MULTILINE)
    cells = [search.name, folder.name, len(trials), f"{seconds:.0f}", f"{cpu_seconds() - cpu:.0f}"]
    print(f"| {' | '.join(map(str, cells))} | {summary} |", flush=True)
    return seconds


def main() -> None:
    parser = argparse.ArgumentParser()
    parser.add_argument("other", type=Path)
    parser.add_argument("--own", type=Path, default=TARGET / "release/kubefault")
    parser.add_argument("--only", default="", help="a regex over the names of the searches")
    args = parser.parse_args()
    os.environ["PATH"] = f"{args.own.parent}:{os.environ['PATH']}"
    print("| Search | Version | Trials | Seconds | CPU seconds | Result |\n|---|---|---|---|---|---|")
    with TemporaryDirectory() as home:
        isolate(Path(home))
        for search in SEARCHES:
            if re.search(args.only, search.name):
                folder = TARGET / "speed" / re.sub(r"\W+", "-", search.name)
                own = measure(args.own, search, folder / "this")
                other = measure(args.other, search, folder / "other", "--jobs", search.jobs_of_other)
                print(f"{search.name}: {other / own:.1f} times as fast", flush=True)


if __name__ == "__main__":
    main()
