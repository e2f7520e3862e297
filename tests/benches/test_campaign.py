"""The data in benches/targets is well formed. The searches themselves take hours, and are not run here."""

import re
import shlex

import pytest
import tomllib
import yaml

import campaign
from harness.shell import ROOT, TARGET, call
from installing import PAIRS, Target, names

# For Go, and then for PyPI, conda-forge, Maven and crates.io.
PINNED = re.compile(r"\S+/\S+@v\d[\d.]*|[^/\s]+(==?|@|:)\d[\d.]*(dev0)?|pip")
# Nothing that chooses trials, tunes a wait or hides a difference.
UNAIDED_KEYS = {
    "sandbox",
    "deploy",
    "values",
    "container",
    "apply",
    "without-controllers",
    "sample",
    "scenario",
    "command",
}


@pytest.mark.parametrize("name", names())
def test_a_target_is_pinned_and_its_bugs_can_be_repeated(name):
    target = Target.read(name)
    assert target.packages and all(PINNED.fullmatch(package) for package in target.packages), target.packages

    file = yaml.safe_load((target.folder / "kubefault.yaml").read_text())
    assert file.get("searches", {}).keys() == target.parts.keys()
    if not target.parts:
        assert file.keys() <= UNAIDED_KEYS

    # A search runs in a copy of the folder, so what it shares with another target must be a link.
    for path in target.folder.rglob("*.yaml"):
        assert "../" not in path.read_text(), path

    page = (ROOT / "docs/findings.md").read_text()
    for bug, profile in campaign.profiles(target).items():
        call(TARGET / "debug/kubefault", "check", "--strict", profile)
        command = campaign.command_of(profile)
        assert command.startswith(f"kubefault run --compare --sandbox -p bugs/{bug}.yaml ")
        files = [word for word in shlex.split(command) if re.fullmatch(r"\./[\w-]+|[\w-]+\.yaml", word)]
        assert all((target.folder / each).exists() for each in files), files
    for finding in [*campaign.profiles(target), *campaign.known_ids(target)]:
        report = target.folder / f"reports/{finding}.md"
        assert all(package in report.read_text() for package in target.packages)
        assert f"(../{report.relative_to(ROOT)})" in page


def test_the_pairs_of_a_target_share_one_old_version():
    for pair in tomllib.loads(PAIRS.read_text())["pair"]:
        old = Target.read(pair["target"]).old()
        assert pair["old"] in (old.go, old.pypi)
