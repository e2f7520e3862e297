"""Processes, ports and waiting."""

import os
import shutil
import socket
import subprocess
import sys
import time
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any, TypeVar

ROOT = Path(__file__).resolve().parents[3]
TARGET = Path(os.environ.get("CARGO_TARGET_DIR", ROOT / "target"))
# tests/cluster/install puts the old releases of clients beside the suite's Python.
OLD = Path(sys.prefix).parent / "old"

T = TypeVar("T")
Env = Mapping[str, str]
Done = subprocess.CompletedProcess[str]


def need(*programs: str) -> None:
    if missing := [program for program in programs if not shutil.which(program)]:
        raise RuntimeError(f"not on PATH: {', '.join(missing)}; tests/cluster/run installs and builds them")


def isolate(home: Path) -> None:
    """Keeps this process and its children away from the developer's clusters, proxies and state, and from downloads."""
    for name in list(os.environ):
        if name.startswith(("KUBE", "HELM", "XDG_", "NO_COLOR")) or name.lower().endswith("_proxy"):
            del os.environ[name]
    os.environ["HOME"] = str(home)
    os.environ["KUBEFAULT_OFFLINE"] = "1"


def call(*words: object, env: Env | None = None, ok: bool = True, **options: Any) -> Done:
    """Runs a command to its end. With `ok` it must pass."""
    if "input" not in options:
        options["stdin"] = subprocess.DEVNULL
    done: Done = subprocess.run(
        list(map(str, words)), env={**os.environ, **(env or {})}, capture_output=True, text=True, **options
    )
    assert not ok or done.returncode == 0, f"{words} exited {done.returncode}\n{done.stdout}\n{done.stderr}"
    return done


@contextmanager
def started(
    *words: object, env: Env | None = None, grace: float = 3, **options: Any
) -> Iterator["subprocess.Popen[str]"]:
    """A process that is ended with the block, and killed after `grace` seconds. By default its output is a pipe."""
    options = {"stdin": subprocess.DEVNULL, "stdout": subprocess.PIPE, "stderr": subprocess.STDOUT, **options}
    with subprocess.Popen(list(map(str, words)), env={**os.environ, **(env or {})}, text=True, **options) as process:
        try:
            yield process
        finally:
            process.terminate()
            try:
                process.wait(grace)
            except subprocess.TimeoutExpired:
                process.kill()


def read_until(process: "subprocess.Popen[str]", wanted: str) -> str:
    """Everything that a process prints up to and including the first line that holds `wanted`."""
    assert process.stdout
    seen = ""
    for line in process.stdout:
        seen += line
        if wanted in line:
            return seen
    raise AssertionError(f"it ended without printing {wanted!r}:\n{seen}")


def until(condition: Callable[[], T | None], what: str, patience: float = 90) -> T:
    """Polls for something that offers no event to wait on."""
    deadline = time.monotonic() + patience
    while not (result := condition()):
        assert time.monotonic() < deadline, f"gave up waiting for {what}"
        time.sleep(0.05)
    return result


_reserved: list[socket.socket] = []


def free_port() -> int:
    """A port that stays bound here, so that only a server that asks for it by number gets it."""
    holder = socket.socket()
    holder.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
    holder.bind(("127.0.0.1", 0))
    _reserved.append(holder)
    return int(holder.getsockname()[1])


def listens(port: int) -> bool:
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0
