"""Starts and resets a control plane."""

from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path

from kubefault import program
from kubefault.control import ControlClient
from kubefault.errors import KubefaultError


class Sandbox:
    """A running etcd, kube-apiserver and kube-controller-manager."""

    def __init__(self, control: ControlClient, announcement: program.Announcement) -> None:
        self._control = control
        self.kubeconfig = control.directory / "direct-kubeconfig"
        """An administrator's, which meets no faults."""
        if not announcement.seal:
            raise KubefaultError(f"{program.binary()} is older than this package, and cannot seal a sandbox")
        self.env = {**announcement.exports, **announcement.seal.variables(self.kubeconfig)}
        """The variables that lead a program here and nowhere else, and say where to serve any webhooks."""

    def reset(self) -> None:
        """Puts the cluster back as it started. Whatever writes to it must have stopped."""
        self._control.call("POST", "/reset")


@contextmanager
def sandbox(*options: program.Argument, directory: Path | None = None) -> Iterator[Sandbox]:
    """Runs a sandbox for a block. It takes the options that go with `--sandbox`, such as `--apply`."""
    with (
        program.directory_or_temporary(directory) as home,
        program.serving(["--sandbox", *options], home) as announcement,
        closing(ControlClient(home)) as control,
    ):
        yield Sandbox(control, announcement)
