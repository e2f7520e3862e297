"""What a search's haste must not cost, each as a line of text. Started by `benches/searches --check`."""

import argparse
import os
import re
import subprocess
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from pathlib import Path
from tempfile import TemporaryDirectory

from harness.operators import GO_OPERATOR
from harness.search import explore, findings, trials
from harness.shell import ROOT, TARGET, isolate, started
from speed import SHARED_KINDS

RESULTS = TARGET / "search-checks"
EVERY_BUG = GO_OPERATOR.words(*GO_OPERATOR.bugs)


def ids(folder: Path) -> set[str]:
    return {finding["id"] for finding in findings(folder)}


def budget(kinds: str) -> None:
    """How soon the Go operator's bugs are told of, and how many a fifth of its plan finds."""
    folder = RESULTS / "budget"
    planned = explore("-o", folder, "--faults", kinds, "--dry-run", *EVERY_BUG)
    (count,) = re.findall(r"^(\d+) trials\.", planned.stdout + planned.stderr, re.MULTILINE)
    words = ["kubefault", "explore", "-o", folder, "--faults", kinds, "--budget", int(count) // 5, *EVERY_BUG]
    began = time.monotonic()
    first: dict[str, float] = {}
    with started(*words, stdout=subprocess.PIPE, stderr=subprocess.STDOUT) as search:
        for line in search.stdout or []:
            for what, sign in [("suspicion", "suspected, unless"), ("finding", "repeat:")]:
                if sign in line:
                    first.setdefault(what, time.monotonic() - began)
    for what, seconds in first.items():
        print(f"the first {what} came after {seconds:.0f} s")
    print(f"{len(trials(folder))} of {count} trials took {time.monotonic() - began:.0f} s, and found:")
    for finding in {each["id"]: each for each in findings(folder)}.values():
        print(f"    {finding['id']} {finding['detail']}")


def one_by_one(kinds: str) -> None:
    """Whether shared runs find what runs with one fault do."""
    found = []
    for name, flags in [("shared", []), ("one-by-one", ["--one-by-one"])]:
        explore("-o", RESULTS / name, "--faults", kinds, *flags, *EVERY_BUG)
        found.append(ids(RESULTS / name))
    shared, alone = found
    print(
        f"in both: {len(shared & alone)}; only shared: {sorted(shared - alone)}; only alone: {sorted(alone - shared)}"
    )


def load(kinds: str) -> None:
    """Three searches of the sound operator at once, beside twice as many busy loops as there are cores."""

    def search(number: int) -> str:
        folder = RESULTS / f"load-{number}"
        explore("-o", folder, "--faults", kinds, *GO_OPERATOR.words())
        results = [trial["result"] for trial in trials(folder)]
        others = [result for result in results if result != "survived"]
        return f"{len(results)} trials; not survived: {others}"

    with ExitStack() as loops, ThreadPoolExecutor() as searches:
        for _ in range(2 * (os.cpu_count() or 1)):
            loops.enter_context(started("sh", "-c", "while :; do :; done"))
        for line in searches.map(search, range(3)):
            print(line, flush=True)


def scale(kinds: str) -> None:
    """What kubefault itself spends on the README's chart, and on one with ten times its objects."""
    print("| Objects | Trials | CPU seconds | Peak MiB | Seconds to judge again | Page, KiB |\n" + "|---" * 6 + "|")
    template = (ROOT / "examples/chart/templates/app.yaml").read_text()
    for copies in (1, 10):
        chart = RESULTS / f"chart-{copies}"
        (chart / "templates").mkdir(parents=True, exist_ok=True)
        (chart / "Chart.yaml").write_text((ROOT / "examples/chart/Chart.yaml").read_text())
        for letter in "abcdefghij"[:copies]:
            (chart / f"templates/{letter}.yaml").write_text(template.replace("{{ .Release.Name }}", f"app-{letter}"))
        folder = RESULTS / f"scale-{copies}"
        helm = ["helm", "install", "app", chart, "--wait"]
        cpu, peak = own_costs("kubefault", "explore", "-o", folder, "--faults", kinds, "--sandbox", "--", *helm)
        judging, _ = own_costs("kubefault", "report", folder)
        page = (folder / "report.html").stat().st_size >> 10
        print(f"| {copies * 2} | {len(trials(folder))} | {cpu:.1f} | {peak} | {judging:.2f} | {page} |", flush=True)


def own_costs(*words: object) -> tuple[float, int]:
    """The CPU seconds and the peak MiB of a command, without its children."""
    peak = 0
    with started(*words, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL) as process:
        proc = Path("/proc", str(process.pid))
        # The process is left unreaped until its times have been read.
        while not os.waitid(os.P_PID, process.pid, os.WEXITED | os.WNOHANG | os.WNOWAIT):
            for kib in re.findall(r"VmHWM:\s*(\d+)", (proc / "status").read_text()):
                peak = int(kib) >> 10
            time.sleep(0.05)
        fields = (proc / "stat").read_text().rpartition(") ")[2].split()
        assert process.wait() in (0, 1), words
    return (int(fields[11]) + int(fields[12])) / os.sysconf("SC_CLK_TCK"), peak


CHECKS: dict[str, Callable[[str], None]] = {"budget": budget, "one-by-one": one_by_one, "load": load, "scale": scale}


def main() -> None:
    parser = argparse.ArgumentParser(prog="benches/searches --check")
    parser.add_argument("check", choices=CHECKS)
    parser.add_argument("--faults", default=SHARED_KINDS, help="passed to explore")
    args = parser.parse_args()
    with TemporaryDirectory() as home:
        isolate(Path(home))
        CHECKS[args.check](args.faults)


if __name__ == "__main__":
    main()
