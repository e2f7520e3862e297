"""The variables that keep a process from any cluster but a sandbox. The binary chooses them."""

import json
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

# This begins the line on which `kubefault serve --sandbox --attached` prints them.
LINE = "# seal "


@dataclass(frozen=True)
class Seal:
    changes: dict[str, str | None]
    """The value that each variable must get, or None if it must go."""

    @classmethod
    def from_line(cls, line: str) -> "Seal":
        return cls(json.loads(line.removeprefix(LINE)))

    def variables(self, kubeconfig: Path) -> dict[str, str]:
        """Those that name a kubeconfig name this one. Those that must go are empty, which clients take for unset."""
        variables = {}
        for name, value in self.changes.items():
            variables[name] = str(kubeconfig) if value == self.changes["KUBECONFIG"] else value or ""
        return variables


_by_address: dict[str, Seal] = {}


def of_upstream(address: str) -> Seal | None:
    """The seal of this process's sandbox at that address, for a proxy that stands in front of it."""
    return _by_address.get(_host_and_port(address))


@contextmanager
def registered(seal: Seal | None, *addresses: str) -> Iterator[None]:
    added = {_host_and_port(address): seal for address in addresses if seal}
    _by_address.update(added)
    try:
        yield
    finally:
        for address in added:
            del _by_address[address]


def _host_and_port(address: str) -> str:
    return address.removeprefix("https://").rstrip("/")
