"""How kubefault and its command behave at a terminal, in a process group, and as a container's first process."""

import os
import pty
import signal
import sys
from contextlib import contextmanager
from pathlib import Path

import pytest

from harness.shell import free_port, read_until, started, until

COUNTS_INTERRUPTS = """
import signal
signal.signal(signal.SIGINT, lambda *_: print("interrupted", flush=True))
# Python would put off its handler for a signal that came just before the read, so the first is waited for.
signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGINT])
print("ready", flush=True)
signal.sigwait([signal.SIGINT])
print("interrupted", flush=True)
signal.pthread_sigmask(signal.SIG_UNBLOCK, [signal.SIGINT])
print("read", input(), flush=True)
"""


@contextmanager
def at_a_terminal(*words):
    """Runs a command in the foreground of a new terminal, and gives the other end of that terminal."""
    ours, theirs = pty.openpty()
    with started("setsid", "--ctty", *words, stdin=theirs, stdout=theirs, stderr=theirs) as process:
        os.close(theirs)
        with open(ours, "r+b", buffering=0) as terminal:
            yield process, terminal


def read_terminal(terminal, wanted):
    seen = b""
    while wanted not in seen:
        seen += terminal.read(1)
    return seen


def children(pid):
    return [
        int(child) for task in Path(f"/proc/{pid}/task").iterdir() for child in (task / "children").read_text().split()
    ]


def test_the_command_reads_the_terminal_and_gets_ctrl_c_once():
    with at_a_terminal("kubefault", "run", "--", sys.executable, "-c", COUNTS_INTERRUPTS) as (process, terminal):
        read_terminal(terminal, b"ready")
        terminal.write(b"\x03")
        read_terminal(terminal, b"interrupted")
        terminal.write(b"typed\n")
        rest = read_terminal(terminal, b"to repeat")
        assert b"read typed" in rest
        assert b"interrupted" not in rest
        assert process.wait() == 0


def test_a_sigkill_to_the_whole_group_ends_a_daemon_that_left_it(folder):
    script = "setsid sh -c 'echo daemon $$; exec sleep 1000' & wait"
    words = ["kubefault", "run", "--", "sh", "-c", script]
    with started(*words, env={"TMPDIR": str(folder)}, start_new_session=True) as process:
        daemon = int(read_until(process, "daemon").split()[-1])
        (keeper,) = children(process.pid)
        assert Path(f"/proc/{keeper}/comm").read_text() == "kf-keeper\n"
        until(lambda: os.getpgid(keeper) != process.pid, "the keeper to leave the group")
        os.killpg(process.pid, signal.SIGKILL)
        until(lambda: not Path(f"/proc/{daemon}").exists(), "the daemon to die")


@pytest.mark.parametrize("command", [["serve", "--listen", "0"], ["run"]])
def test_sigterm_stops_the_first_process_of_a_container_while_it_waits(folder, command):
    waiting = ["--upstream", f"127.0.0.1:{free_port()}", "--wait-for-upstream", "1h"]
    rest = ["--", "true"] if command == ["run"] else []
    as_init = ["unshare", "--map-root-user", "--pid", "--fork", "--kill-child"]
    with started(*as_init, "kubefault", *command, *waiting, *rest, env={"KUBEFAULT_LOG": "debug"}) as process:
        read_until(process, "not up yet")
        (init,) = children(process.pid)
        os.kill(init, signal.SIGTERM)
        assert process.wait(60) == 128 + signal.SIGTERM
