"""The data in benches/targets is well formed. The searches themselves take hours, and are not run here."""

import re
import shlex

import pytest

import campaign
from harness.shell import ROOT, TARGET, call

PINNED = re.compile(r"\S+(==?|@v)\d[\d.]*|pip")


@pytest.mark.parametrize("name", campaign.names())
def test_a_target_is_pinned_and_its_bugs_can_be_repeated(name):
    target = campaign.Target.read(name)
    packages = [*target.conda, *target.pypi, *target.go.split()]
    assert packages and all(PINNED.fullmatch(package) for package in packages), packages

    searches = [shlex.split(search.words) for search in target.searches.values()]
    assert searches and all("--" in words for words in searches)

    page = (ROOT / "docs/findings.md").read_text()
    for bug, profile in target.bugs().items():
        call(TARGET / "debug/kubefault", "check", "--strict", profile)
        start = f"kubefault run --compare --sandbox -p bugs/{bug}.yaml "
        command = campaign.command_of(profile)
        assert command.startswith(start)
        assert shlex.split(command.removeprefix(start)) in searches
        assert f"(../{profile.relative_to(ROOT)})" in page
