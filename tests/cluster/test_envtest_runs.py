"""How --envtest counts, repeats, complains and cleans up. A mock of envtest keeps these quick."""

import os
import shlex
import sys
from pathlib import Path

import pytest

from harness import decoy, mock_envtest, pki, ways
from harness.proxy import firings, records, run
from harness.sandboxes import processes_in
from harness.search import explore, trials
from harness.shell import call, read_until, started, until

MOCK = shlex.join([sys.executable, "-S", mock_envtest.__file__])
SOMETIMES = "{name: r, probability: 0.5, fault: {status: 503}}"


@pytest.fixture(autouse=True)
def assets(folder, monkeypatch):
    ca = pki.issue(folder / "ca", "/CN=ca", pki.CA, None)
    pki.issue(folder / "apiserver", "/CN=localhost", pki.SERVER, ca)
    program = folder / "kube-apiserver"
    program.write_text(f'#!/bin/sh\nexec {MOCK} apiserver "$@"\n')
    program.chmod(0o755)
    monkeypatch.setenv("MOCK_CERT_DIR", str(folder))
    monkeypatch.setenv("KUBEBUILDER_ASSETS", str(folder))


def suites(**steps):
    """The command that runs these suites at once, each in a folder of its name."""
    lines = []
    for name, own in steps.items():
        Path(name).mkdir(exist_ok=True)
        lines.append(f"(cd {name} && exec {MOCK} suite {own}) & {name}=$!")
    waits = [f"wait ${name} || failed=1" for name in steps]
    return ["--", "sh", "-c", "\n".join([*lines, *waits, "exit ${failed:-0}"])]


def lines_of(suite, done):
    return [line for line in done.stdout.splitlines() if line.startswith(f"{suite} ")]


def test_a_suite_meets_the_same_faults_whatever_runs_beside_it(folder):
    steps = "p " * 12
    faults = ["--envtest", "--strict", "--seed", 1, "--rule", SOMETIMES]
    together = run(*faults, "--journal", "both.jsonl", *suites(a=steps, b=steps))
    alone = run(*faults, *suites(b=steps))
    assert together.returncode == 0, together.stderr
    assert lines_of("b", together) == lines_of("b", alone)
    assert set(lines_of("b", alone)) == {"b p 200", "b p 503"}
    assert {key for _, _, key, _ in firings(folder / "both.jsonl")} == {"[a] get pods", "[b] get pods"}
    assert records(folder / "both.jsonl", "tally")[0]["matches"] == 24


@pytest.mark.parametrize(
    ("rule", "expected"),
    [
        ("{fault: {status: 503}, times: 1}", ["503", "200"]),
        ("{fault: {status: 503}, match: {suite: c}}", ["200", "200"]),
        ("{at: handshake, fault: reset}", ["200", "200"]),
    ],
)
def test_the_start_up_meets_no_faults_and_each_suite_counts_for_itself(rule, expected):
    done = run("--envtest", "--rule", rule, *suites(a="p p", b="p p"))
    assert done.returncode == 0, done.stderr
    for suite in "ab":
        assert [line.split()[-1] for line in lines_of(suite, done)] == expected


@pytest.mark.parametrize("rule", ["{at: listen, fault: refuse}", "{at: connection, fault: reset}"])
def test_faults_on_connections_begin_when_the_start_up_ends(rule):
    done = run("--envtest", "--must-fire", "--rule", rule, *suites(a="p " * 50))
    assert done.returncode == 0, done.stderr
    assert lines_of("a", done)[-1].endswith(("Error", "RemoteDisconnected"))


def test_a_switch_reaches_every_suite():
    Path("busy.yaml").write_text("rules: [{fault: {status: 503}}]")
    done = run("--envtest", *suites(a="p switch=../busy.yaml p switch=none p"))
    assert lines_of("a", done) == ["a p 200", "a p 503", "a p 200"], done.stderr


def test_a_failure_of_one_suite_is_replayed_and_shrunk(folder):
    command = suites(a="p q r", b="p q! r")
    recorded = run("--envtest", "--journal", "run.jsonl", "--rule", "{nth: 1..2, fault: {status: 503}}", *command)
    assert recorded.returncode == 1

    assert "recorded with --envtest" in call("kubefault", "replay", "run.jsonl", *command, ok=False).stderr
    replayed = call("kubefault", "replay", "--envtest", "run.jsonl", *command, ok=False)
    assert "replayed 4 of 4" in replayed.stderr
    assert sorted(replayed.stdout.splitlines()) == sorted(recorded.stdout.splitlines())

    call("kubefault", "shrink", "--envtest", "run.jsonl", "-o", "least.yaml", "--confirm", 1, *command)
    least = run("--envtest", "-p", "least.yaml", *command)
    assert [line for line in least.stdout.splitlines() if line.endswith("503")] == ["b q! 503"]


def test_explore_aims_at_one_suite_at_a_time():
    explore("--envtest", "-o", "found", "--faults", "503", *suites(a="p", b="p!"))
    results = {trial["target"]: trial["result"] for trial in trials("found")}
    assert results == {"get pods p [a] #1": "survived", "get pods p [b] #1": "failed"}


def test_the_users_own_choice_of_apiserver_is_kept(folder):
    env = {"TEST_ASSET_KUBE_APISERVER": str(folder / "kube-apiserver"), "KUBEBUILDER_ASSETS": "/nowhere"}
    assert run("--envtest", "--strict", *suites(a="p!"), env=env).returncode == 0


def test_gomega_waits_longer_than_any_fault_unless_the_user_has_chosen():
    name = "GOMEGA_DEFAULT_EVENTUALLY_TIMEOUT"
    assert run("--envtest", "--", "printenv", name).stdout == "15s\n"
    assert run("--envtest", "--", "printenv", name, env={name: "2s"}).stdout == "2s\n"


def test_a_wait_that_is_shorter_than_the_fault_is_no_finding():
    output = (
        "  [FAILED] Timed out after 1.001s.\n  In [It] at: a_test.go:7\n\n"
        "Summarizing 1 Failure:\n  [FAIL] A Pod [It] is ready\n"
    )
    Path("failure.txt").write_text(output)
    command = ["sh", "-c", f"{MOCK} suite p! || ! cat failure.txt"]
    explore("--envtest", "-o", "found", "--faults", "429,503", "--", *command)
    slow, quick = sorted(trials("found"), key=lambda trial: "503" in trial["name"])
    assert slow["result"] == "test-hit" and "its wait of 1.0s is too short" in slow["detail"]
    assert quick["result"] == "failed"


def test_tests_that_use_the_current_context_find_no_cluster(folder):
    with decoy.running(folder / "home") as users:
        done = run("--envtest", "--", sys.executable, "-S", ways.__file__, env=users.env)
        assert "KUBECONFIG" in done.stderr and users.visits == 0


def test_an_apiserver_that_cannot_start_is_explained():
    done = run("--envtest", *suites(a="p"), env={"TEST_ASSET_KUBE_APISERVER": "/nowhere"})
    assert "the suite `a` got no apiserver: cannot start /nowhere" in done.stderr


def test_a_suite_with_no_test_after_its_start_up_has_tested_nothing():
    done = run("--envtest", "--strict", *suites(a=""))
    assert done.returncode == 123 and "no suite made a request after its start-up" in done.stderr


def test_go_test_is_kept_from_its_cache_and_is_reported_if_it_uses_it_anyway(folder):
    Path("go.mod").write_text("module cached\n")
    Path("a_test.go").write_text(f'package a\n\nimport "testing"\n\nfunc TestA(t *testing.T) {{ t.Log("{folder}") }}\n')
    test = ["go", "test", "-vet=off", "."]
    call("env", "-u", "GODEBUG", *test)
    assert "(cached)" not in run("--envtest", "--", *test).stdout

    own_flags = f"GOFLAGS={os.environ.get('GOFLAGS', '')}"
    assert "(cached)" not in run("--envtest", "--", "env", own_flags, *test).stdout

    cached = ["--", "env", "-u", "GODEBUG", own_flags, *test]
    warned = run("--envtest", "--journal", "run.jsonl", *cached)
    assert warned.returncode == 0 and "(cached)" in warned.stdout
    assert "it answered from its cache: give it -count=1" in warned.stderr
    assert run("--envtest", "--strict", *cached).returncode == 123
    assert call("kubefault", "report", "--strict", "run.jsonl", ok=False).returncode == 1
    assert "-count=1" in call("kubefault", "explore", "--envtest", "-o", "found", *cached, ok=False).stderr


def test_nothing_is_left_after_a_sigkill(folder):
    Path("tmp").mkdir()
    env = {"TMPDIR": str(folder / "tmp")}
    with started("kubefault", "run", "--envtest", *suites(a="p wait"), env=env) as running:
        read_until(running, "waiting")
        # The suite, the stand-in, its keeper and the apiserver.
        assert len(processes_in(folder / "a")) == 4
        running.kill()
    until(lambda: processes_in(folder).keys() == {os.getpid()}, "every process to end")
    run("--envtest", "--", "true", env=env)
    assert list(Path("tmp").iterdir()) == []


@pytest.mark.parametrize(
    "words",
    ["run --sandbox", "run --sample a", "run --listen 1", "run --mode passthrough", "run --compare", "serve"],
)
def test_what_cannot_go_with_it_is_refused(words):
    command = [] if words == "serve" else ["--", "true"]
    done = call("kubefault", *words.split(), "--envtest", *command, ok=False)
    assert done.returncode in (2, 125) and "--envtest" in done.stderr
