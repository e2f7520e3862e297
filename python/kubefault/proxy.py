"""Starts and steers a proxy."""

import json
import os
import time
from collections.abc import Iterator, Mapping
from contextlib import closing, contextmanager
from pathlib import Path
from typing import Any, get_args

from kubefault import program, seals
from kubefault.control import ANSWER_SECONDS, ControlClient
from kubefault.errors import WaitTimeout
from kubefault.results import Firing, Outcome, Report, Verdict

Faults = str | os.PathLike[str] | Mapping[str, Any]
"""A built-in profile's name, a profile's file, or a rule as a dict or in YAML."""

WAIT_SECONDS = 30.0
# A verdict has no event to wait on, since it is worked out from the journal.
VERDICT_POLL_SECONDS = 0.05


class Proxy(ControlClient):
    """A running proxy, seen from the moment when this object was made: earlier switches are left out."""

    def __init__(self, directory: Path) -> None:
        super().__init__(directory)
        self.kubeconfig = directory / "kubeconfig"
        """It leads through the proxy."""
        self.direct_kubeconfig = directory / "direct-kubeconfig"
        """It leads straight to the cluster, for set-up and assertions."""
        status = self.status()
        self.seed: int = status["seed"]
        """The seed that holds until a switch names another."""
        self._seal = seals.of_upstream(status["upstream"])
        self._first_epoch: int = status["epoch"]
        self._strict_epochs: list[int] = []
        self._lenient_epochs: list[int] = []

    @property
    def env(self) -> dict[str, str]:
        """The variables that `kubefault run` would give a command. In front of a sandbox, they seal it."""
        return {
            **(self._seal.variables(self.kubeconfig) if self._seal else {}),
            "KUBECONFIG": str(self.kubeconfig),
            "KUBEFAULT_DIRECT_KUBECONFIG": str(self.direct_kubeconfig),
            "KUBEFAULT_DIR": str(self.directory),
        }

    def switch(
        self, *faults: Faults, seed: int | None = None, probability: float | None = None, strict: bool = True
    ) -> None:
        """Replaces the rules at once. With `strict`, a rule that nothing matches is one of the `failures`."""
        # The command reads files and built-ins, and its errors point into them.
        arguments = ["switch", f"--dir={self.directory}"]
        arguments.extend(_as_option(each) for each in faults or ["none"])
        if seed is not None:
            arguments.append(f"--seed={seed}")
        if probability is not None:
            arguments.append(f"--probability={probability}")
        program.run(arguments)
        status = self.status()
        if status["rules"]:
            epochs = self._strict_epochs if strict else self._lenient_epochs
            epochs.append(status["epoch"])

    def heal(self) -> None:
        """Removes every rule."""
        self.call("PUT", "/profile", content="none")

    @contextmanager
    def injecting(
        self, *faults: Faults, seed: int | None = None, probability: float | None = None, strict: bool = True
    ) -> Iterator[None]:
        """Switches to these faults for a block, and heals after it."""
        self.switch(*faults, seed=seed, probability=probability, strict=strict)
        try:
            yield
        finally:
            self.heal()

    def firings(self, rule: str | None = None) -> list[Firing]:
        """The faults that have fired, oldest first, of one rule or of all."""
        firings = map(Firing.from_json, self.call("GET", "/firings", params=_only(rule)))
        return [firing for firing in firings if firing.epoch >= self._first_epoch]

    def wait_for_firing(self, rule: str | None = None, *, count: int = 1, timeout: float = WAIT_SECONDS) -> Firing:
        """Waits until `count` faults have fired since the last switch, and returns the last of those."""
        if count < 1:
            raise ValueError(f"count is {count}; write 1 or more")
        query = {"wait": f"{round(timeout * 1000)}ms", "count": str(count), **_only(rule)}
        firings = self.call("GET", "/firings", params=query, timeout=timeout + ANSWER_SECONDS)
        if len(firings) < count:
            raise self._timed_out(f"{len(firings)} of {count} faults had fired", timeout)
        return Firing.from_json(firings[count - 1])

    def verdicts(self, rule: str | None = None) -> list[Verdict]:
        """What the client has done so far about each firing, of one rule or of all."""
        return [verdict for verdict in self.report().verdicts if rule in (None, verdict.rule)]

    def wait_for_verdict(self, outcome: Outcome, rule: str | None = None, *, timeout: float = WAIT_SECONDS) -> Verdict:
        """Waits until some firing has this outcome, as when a controller recovers in the background."""
        if outcome not in get_args(Outcome):
            raise ValueError(f"{outcome!r} is not an outcome; write one of: {', '.join(get_args(Outcome))}")
        deadline = time.monotonic() + timeout
        while True:
            for verdict in self.verdicts(rule):
                if verdict.outcome == outcome:
                    return verdict
            if time.monotonic() >= deadline:
                raise self._timed_out(f"no verdict was {outcome!r}", timeout)
            time.sleep(VERDICT_POLL_SECONDS)

    def report(self) -> Report:
        return self._report(since=self._first_epoch)

    def failures(self) -> list[str]:
        """Why the rules given to `switch` should fail a test: an unmet `expect`, or nothing was tested."""
        failures = []
        if self._strict_epochs:
            failures += self._report(epoch=self._strict_epochs).strict
        if self._lenient_epochs:
            failures += self._report(epoch=self._lenient_epochs).unmet
        return failures

    def status(self) -> dict[str, Any]:
        """What `kubefault status --json` prints."""
        return dict(self.call("GET", "/status"))

    def _report(self, **query: int | list[int]) -> Report:
        return Report.from_json(self.call("GET", "/report", params=query))

    def _timed_out(self, state: str, timeout: float) -> WaitTimeout:
        lines = [f"after {timeout:g} s, {state}"]
        for rule in self.status()["rules"]:
            lines.append(f"  {rule['name']}: matches {rule['matches']}, firings {rule['firings']}")
        return WaitTimeout("\n".join(lines))


@contextmanager
def serve(*options: program.Argument, directory: Path | None = None) -> Iterator[Proxy]:
    """Runs a proxy for a block, on a free port. It takes the options of `kubefault serve`."""
    with (
        program.directory_or_temporary(directory) as home,
        program.serving(options, home),
        closing(Proxy(home)) as proxy,
    ):
        yield proxy


def _as_option(faults: Faults) -> str:
    if isinstance(faults, Mapping):
        return f"--rule={json.dumps(dict(faults), ensure_ascii=False)}"
    if isinstance(faults, os.PathLike):
        # A relative path could be taken for a built-in's name.
        return f"--profile={Path(faults).absolute()}"
    if not isinstance(faults, str):
        raise TypeError(f"{faults!r} is not a profile's name, a path or a rule; give each rule as its own argument")
    if ":" in faults:
        return f"--rule={faults}"
    return f"--profile={faults}"


def _only(rule: str | None) -> dict[str, str]:
    return {} if rule is None else {"rule": rule}
