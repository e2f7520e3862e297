"""The data in benches/targets is well formed. The searches themselves take hours, and are not run here."""

import re
import shlex

import pytest
import yaml

import campaign
from harness.shell import ROOT, TARGET, call

PINNED = re.compile(r"\S+(==?|@v)\d[\d.]*|pip")


def as_lists(search):
    return {key: value if isinstance(value, list) else [value] for key, value in search.items()}


def as_keys(line):
    words = shlex.split(line)
    end = words.index("--")
    keys = {"sandbox": [True], "command": words[end + 1 :]}
    for flag, value in zip(words[:end:2], words[1:end:2], strict=True):
        keys.setdefault(flag.removeprefix("--"), []).append(yaml.safe_load(value) if flag == "--rule" else value)
    return keys


@pytest.mark.parametrize("name", campaign.names())
def test_a_target_is_pinned_and_its_bugs_can_be_repeated(name):
    target = campaign.Target.read(name)
    packages = [*target.conda, *target.pypi, *target.go.split()]
    assert packages and all(PINNED.fullmatch(package) for package in packages), packages

    file = yaml.safe_load((target.folder / "kubefault.yaml").read_text())
    searches = file.pop("searches")
    assert searches.keys() == target.parts.keys()

    page = (ROOT / "docs/findings.md").read_text()
    for bug, profile in target.bugs().items():
        call(TARGET / "debug/kubefault", "check", "--strict", profile)
        start = f"kubefault run --compare --sandbox -p bugs/{bug}.yaml "
        command = campaign.command_of(profile)
        assert command.startswith(start)
        assert as_keys(command.removeprefix(start)) in [as_lists(file | search) for search in searches.values()]
        assert f"(../{profile.relative_to(ROOT)})" in page
