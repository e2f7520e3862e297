"""Finds and runs the kubefault binary."""

import os
import shlex
import shutil
import subprocess
import tempfile
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager, suppress
from dataclasses import dataclass, field
from functools import cache
from importlib import metadata
from pathlib import Path

from kubefault import seals
from kubefault.control import ControlClient
from kubefault.errors import KubefaultError

Argument = str | os.PathLike[str]

# A sandbox has three programs to end. A plain proxy stops at once.
STOP_SECONDS = 30


@dataclass
class Announcement:
    """What `kubefault serve` prints once it listens."""

    exports: dict[str, str] = field(default_factory=dict)
    seal: seals.Seal | None = None
    """Only a sandbox has one."""


def binary() -> Path:
    """The binary that KUBEFAULT_BINARY names, or else the one in this package's wheel, or else the one on PATH."""
    named = os.environ.get("KUBEFAULT_BINARY")
    found = shutil.which(named or _from_wheel() or "kubefault")
    if found:
        return Path(found).absolute()
    if named:
        raise KubefaultError(f"KUBEFAULT_BINARY is {named}, which is not a program")
    raise KubefaultError("cannot find the kubefault binary; install the wheel, or set KUBEFAULT_BINARY")


def run(arguments: Sequence[Argument]) -> None:
    done = subprocess.run(
        [binary(), *arguments], stdin=subprocess.DEVNULL, capture_output=True, encoding="utf-8", errors="replace"
    )
    if done.returncode != 0:
        raise KubefaultError(_complaint(done.stderr, done.returncode))


@contextmanager
def serving(arguments: Sequence[Argument], directory: Path) -> Iterator[Announcement]:
    """Runs `kubefault serve` in a directory, and gives what it says once it listens."""
    directory.mkdir(mode=0o700, parents=True, exist_ok=True)
    log_path = directory / "log"
    command = [binary(), "serve", "--attached", "--dir", directory, *arguments]
    with log_path.open("wb") as log:
        # It stops when its input closes, which the kernel sees to even if this process is killed. In
        # a session of its own it is spared Ctrl-C, and so is still there while fixtures clean up.
        process = subprocess.Popen(
            command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, stderr=log, start_new_session=True
        )
    with process:
        try:
            announcement = _read_announcement(process)
            if "KUBECONFIG" not in announcement.exports:
                exit_status = process.wait()
                raise KubefaultError(_complaint(log_path.read_text("utf-8", "replace"), exit_status))
            with closing(ControlClient(directory)) as control:
                status = control.call("GET", "/status")
            upstream = status["upstream"]
            seal = announcement.seal or seals.of_upstream(upstream)
            # A proxy in front of this one has the same seal.
            addresses = [status["listen"], upstream] if announcement.seal else [status["listen"]]
            with seals.registered(seal, *addresses):
                yield announcement
        finally:
            _stop(process)


@contextmanager
def directory_or_temporary(directory: Path | None) -> Iterator[Path]:
    if directory:
        yield directory.absolute()
    else:
        with tempfile.TemporaryDirectory(prefix="kubefault-python-") as temporary:
            yield Path(temporary)


@cache
def _from_wheel() -> str | None:
    """A virtual environment need not be on PATH, as under an IDE, so the installer's record is asked."""
    with suppress(metadata.PackageNotFoundError):
        for file in metadata.files("kubefault") or []:
            if file.name == "kubefault":
                return os.path.normpath(file.locate())
    return None


def _read_announcement(process: "subprocess.Popen[bytes]") -> Announcement:
    """KUBECONFIG comes last, so it is missing if the proxy failed to start."""
    assert process.stdout
    announcement = Announcement()
    for line in map(os.fsdecode, process.stdout):
        if line.startswith(seals.LINE):
            announcement.seal = seals.Seal.from_line(line)
            continue
        for word in shlex.split(line)[1:]:
            name, _, value = word.partition("=")
            announcement.exports[name] = value
        if "KUBECONFIG" in announcement.exports:
            break
    return announcement


def _stop(process: "subprocess.Popen[bytes]") -> None:
    # Closing its input would not do, since a child that this process has forked holds that open too.
    process.terminate()
    try:
        process.wait(STOP_SECONDS)
    except subprocess.TimeoutExpired:
        process.kill()


def _complaint(errors: str, status: int) -> str:
    return errors.strip().removeprefix("kubefault: ") or f"kubefault ended with status {status}"
