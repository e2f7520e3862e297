"""The two operators with planted bugs, as the words that follow `kubefault explore -o DIR`."""

from dataclasses import dataclass

from harness.shell import ROOT

GO = ROOT / "examples/go-operator"
GADGETS = ROOT / "tests/cluster/gadgets"


@dataclass
class Operator:
    options: list[object]
    command: list[object]
    bugs: list[str]
    # These need an edit, a pod's failure, two faults, a failover or the run's history to show.
    deep_bugs: list[str]
    # What shows those from one sample, with a leader election.
    deep_options: list[object]
    deep_flags: list[object]

    def words(self, *bugs: str) -> list[object]:
        switches = [word for bug in bugs for word in ("--bug", bug)]
        return ["--sandbox", "--offline", *self.options, "--", *self.command, *switches]

    def deep_words(self, *bugs: str) -> list[object]:
        switches = [word for bug in bugs for word in ("--bug", bug)]
        return ["--sandbox", "--offline", *self.deep_options, "--", *self.command, *self.deep_flags, *switches]


DEEP_BUGS = [
    *("create-only", "left-behind", "lost-edit", "late-child"),
    *("patient-rollout", "new-password", "hasty-cleanup", "split-brain"),
]


GO_OPERATOR = Operator(
    options=[
        *("--apply", GO / "config", "--sample", GO / "small.yaml", "--sample", GO / "large.yaml"),
        *("--observe", 'ls "$KUBEFAULT_DIR/records"'),
    ],
    command=["go-operator"],
    bugs=["blind-retry", "early-status", "random-record", "ignored-tombstone", "trusted-cache", "early-finalizer"],
    deep_bugs=["sticky-port", "undying-child", "eager-adoption", *DEEP_BUGS],
    deep_options=["--deploy", GO / "deploy", "--sample", GO / "small.yaml"],
    deep_flags=[],
)

PYTHON_OPERATOR = Operator(
    options=[
        *("--apply", GADGETS / "crd.yaml", "--sample", GADGETS / "small.yaml", "--sample", GADGETS / "large.yaml"),
        *("--observe", 'ls "$KUBEFAULT_DIR/records"'),
    ],
    command=["env", f"PYTHONPATH={GADGETS.parent}", "python", "-m", "gadgets.manager"],
    bugs=["duplicate", "lost-child", "leak", "missed-delete", "stale-cache", "early-finalizer"],
    deep_bugs=["sticky-key", "lost-finalizer", *DEEP_BUGS],
    deep_options=["--apply", GADGETS / "crd.yaml", "--sample", GADGETS / "running.yaml"],
    deep_flags=["--leader-elect", "--lease", 4],
)
