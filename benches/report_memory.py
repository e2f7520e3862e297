"""The peak memory and the time of a text `report`, as the traffic grows and the firings do not.

    cargo build --release && PYTHONPATH=tests/cluster python benches/report_memory.py [KUBEFAULT]

It needs GNU time, and fails if ten times the requests take more than twice the memory.
"""

import sys
from pathlib import Path
from tempfile import TemporaryDirectory

from harness import journals
from harness.shell import TARGET, call, need

FIRINGS = 2_000
SIZES = [100_000, 1_000_000]
MOST_GROWTH = 2


def peak_mib(binary: Path, requests: int) -> float:
    """Prints a row of the table."""
    with TemporaryDirectory() as folder:
        journal = Path(folder) / "journal.jsonl"
        journals.write(journal, requests, FIRINGS)
        # Linux counts a parent's memory in its child's peak, so the parent has to be smaller than Python.
        done = call("time", "--format", "%M %e", binary, "report", journal)
    assert f"{FIRINGS} faults fired, {requests} requests" in done.stdout, done.stdout
    kib, seconds = done.stderr.split()
    mib = int(kib) / 1024
    print(f"| {requests:,} | {FIRINGS:,} | {mib:.1f} MiB | {seconds} s |")
    return mib


def main() -> int:
    need("time")
    binary = Path(sys.argv[1]) if len(sys.argv) > 1 else TARGET / "release/kubefault"
    print("| Requests | Firings | Peak memory | Time |\n|---|---|---|---|")
    small, large = [peak_mib(binary, requests) for requests in SIZES]
    print(f"\nMemory grew {large / small:.2f} times, and may grow {MOST_GROWTH} times.")
    return 0 if large <= small * MOST_GROWTH else 1


if __name__ == "__main__":
    sys.exit(main())
