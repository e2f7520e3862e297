"""--envtest and the Go package, with real envtest, etcd and kube-apiserver."""

import json
import shutil
from pathlib import Path

import pytest

from harness.operators import GO
from harness.proxy import records, run
from harness.search import explore, trials
from harness.shell import ROOT, call, need

IDENTITY = ROOT / "tests/cluster/envtest"
PLAIN_SPECS = ["go-operator.test", "-ginkgo.label-filter=!faults"]
pytestmark = pytest.mark.timeout(900)


@pytest.fixture
def assets(folder, monkeypatch):
    need("go-operator.test", "identity.test")
    path = folder / "assets"
    path.mkdir()
    for program in ["etcd", "kube-apiserver", "kubectl"]:
        (path / program).symlink_to(shutil.which(program))
    monkeypatch.setenv("KUBEBUILDER_CONTROLPLANE_START_TIMEOUT", "3m")
    monkeypatch.setenv("KUBEBUILDER_CONTROLPLANE_STOP_TIMEOUT", "3m")
    monkeypatch.setenv("GOMEGA_DEFAULT_EVENTUALLY_TIMEOUT", "30s")
    return path


def test_suites_pass_unchanged_and_their_users_are_who_they_are_without_it(assets, folder):
    """The same identity tests run through kubefault and, in the suite `direct`, past it."""
    for name in ["identity", "direct", "operator"]:
        Path(name).mkdir()
    Path("operator/config").symlink_to(GO / "config")
    Path("Makefile").write_text(
        f""".PHONY: operator identity direct
all: operator identity direct
operator: ; cd $@ && KUBEBUILDER_ASSETS={assets} go-operator.test
identity: ; cd $@ && BINARY_ASSETS_DIRECTORY={assets} identity.test
direct: ; cd $@ && TEST_ASSET_KUBE_APISERVER={assets}/kube-apiserver KUBEBUILDER_ASSETS={assets} identity.test
"""
    )
    done = run("--envtest", "--strict", "--journal", "run.jsonl", "--", "make", "-j3")
    assert done.stdout.count("PASS\n") == 3, done.stdout + done.stderr
    assert done.returncode == 123
    assert "the suite `direct` bypassed kubefault" in done.stderr

    requests = records(folder / "run.jsonl", "request")
    assert {request["suite"] for request in requests} == {"identity", "operator"}
    assert "customresourcedefinitions" not in {request["resource"] for request in requests}
    assert len([note for note in records(folder / "run.jsonl", "note") if note.get("untested")]) == 1


def test_explore_finds_a_planted_bug_and_blames_no_test_for_its_own_request(assets, folder):
    env = {"KUBEBUILDER_ASSETS": str(assets), "BUG": "blind-retry"}
    only = ["--faults", "lost-reply", "--only", "{verb: create, resource: [secrets, databases]}", "--timeout", "5m"]
    done = explore("--envtest", "-o", folder / "found", *only, "--", *PLAIN_SPECS, env=env, cwd=GO)

    results = {trial["target"]: trial for trial in trials("found")}
    assert results["create databases.example.com db #1"]["result"] == "test-hit", json.dumps(results)
    bug = results["create secrets db-* #1"]
    assert bug["result"] == "failed"
    assert "the number of Secrets Expected <int>: 2 to equal <int>: 1" in bug["detail"]
    assert done.returncode == 1 and "--envtest" in bug["repeat"]


def test_a_sound_suite_with_gomegas_default_timeouts_outlasts_the_slowest_fault(assets, monkeypatch):
    monkeypatch.delenv("GOMEGA_DEFAULT_EVENTUALLY_TIMEOUT")
    assert "SetDefaultEventually" not in (GO / "suite_test.go").read_text()
    env = {"KUBEBUILDER_ASSETS": str(assets)}
    gap = "{match: {resource: databases}, nth: 1, at: event, fault: {hold: {for: 3s, then: expire}}}"
    done = run("--envtest", "--must-fire", "--rule", gap, "--", *PLAIN_SPECS, env=env, cwd=GO)
    assert done.returncode == 0, done.stdout + done.stderr


def test_the_go_package_keeps_that_finding_as_a_short_test(assets):
    """That it passes without the bug is shown by the first test here."""
    spec = (GO / "faults_test.go").read_text().partition("var _ = It(")[2]
    assert len(spec.splitlines()) < 15

    env = {"KUBEBUILDER_ASSETS": str(assets), "BUG": "blind-retry"}
    done = call("go-operator.test", "-ginkgo.label-filter=faults", env=env, cwd=GO, ok=False)
    assert done.returncode == 1
    for text in ["the number of Secrets", "(eof at response) fired 1 time", "to repeat: KUBEFAULT_SEED="]:
        assert text in done.stdout


def test_the_go_packages_own_tests_pass():
    need("kubefault.test")
    call("kubefault.test")
