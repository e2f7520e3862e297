"""explore aims at the right request, confirms what it finds, and says what it did not try."""

import json
import os
import random
import re
import stat

import pytest

from harness.proxy import GET
from harness.search import contents, explore, findings, results
from harness.shell import call, started

READY = "kubectl get --raw /readyz"


@pytest.fixture
def chart(folder):
    """A chart of eight ConfigMaps, which helm sends all at once."""
    (folder / "chart/templates").mkdir(parents=True)
    (folder / "chart/Chart.yaml").write_text("{apiVersion: v2, name: eight, version: 1.0.0}")
    for number in range(8):
        manifest = f"apiVersion: v1\nkind: ConfigMap\nmetadata:\n  name: map-{number}\n"
        (folder / f"chart/templates/{number}.yaml").write_text(manifest)
    return folder / "chart"


def test_each_finding_names_the_object_in_helms_own_error(chart, namespace):
    reset = f"kubectl delete configmaps,secrets --all -n {namespace}"
    only = "{verb: patch, resource: configmaps}"
    install = ["helm", "install", "app", chart, "-n", namespace]
    explore("-o", "found", "--faults", 500, "--only", only, "--before", reset, "--", *install)
    named = {}
    for finding in findings("found"):
        log = (chart.parent / "found" / finding["log"]).read_text()
        named[finding["target"].split()[2]] = set(re.findall(r"map-\d", log))
    assert named == {f"map-{number}": {f"map-{number}"} for number in range(8)}


def test_the_fourth_of_four_patches_is_tried_too(folder, cluster, namespace):
    cluster.kubectl("create", "configmap", "c", "-n", namespace)
    patch = f"""kubectl patch configmap c -n {namespace} -p '{{"data": {{"n": "'$n$KUBEFAULT_TRIAL'"}}}}'"""
    script = f"for n in 1 2 3; do {patch} || {patch}; done; n=4; {patch}"
    explore("-o", "found", "--faults", 500, "--only", "{verb: patch}", "--", "sh", "-c", script)
    assert [finding["target"] for finding in findings("found")] == ["patch configmaps c #4"]


def test_a_duplicate_is_a_finding_though_the_command_passes(folder, namespace):
    manifest = {"apiVersion": "v1", "kind": "Secret", "metadata": {"generateName": "db-", "namespace": namespace}}
    (folder / "retry.py").write_text(f"""
from kubernetes import client, config
config.load_kube_config()
for attempt in range(2):
    try:
        client.CoreV1Api().create_namespaced_secret({namespace!r}, {manifest!r})
        break
    except Exception:
        pass
""")
    explore("-o", "found", "--faults", "lost-reply", "--", "python", "retry.py")
    assert [(each["result"], each["target"]) for each in findings("found")] == [("duplicate", "create secrets db-* #1")]


def test_a_scenario_that_fails_or_that_the_controller_ignores_is_an_error(folder):
    watcher = ["--settle-time", "100ms", "--", "kubectl", "get", "configmaps", "--watch"]
    for scenario, cause in [("exit 3", "must pass with no faults"), ("true", "wrote nothing in any step")]:
        done = call("kubefault", "explore", "-o", "found", "--scenario", scenario, *watcher, ok=False)
        assert done.returncode == 2
        assert cause in done.stderr


def test_a_search_that_tested_nothing_is_an_error(folder):
    rule = "{match: {resource: nodes}, fault: eof}"
    done = call("kubefault", "explore", "-o", "found", "--rule", rule, "--seeds", 3, "--", *GET, ok=False)
    assert done.returncode == 2
    assert "nothing was tested" in done.stderr


@pytest.mark.parametrize("flag", [("--listen", "127.0.0.1:1"), ("--write-kubeconfig", "k")])
def test_what_trials_cannot_share_is_refused(folder, flag):
    done = call("kubefault", "explore", "-o", "found", "-j", 2, *flag, "--", *GET, ok=False)
    assert done.returncode == 2
    assert f"cannot share {flag[0]}" in done.stderr


def test_a_failed_baseline_is_kept_and_old_findings_are_set_aside(folder):
    explore("-o", "found", "--faults", 500, "--", *GET)
    script = "echo real cause; echo cleanup; exit 1"
    done = call("kubefault", "explore", "-o", "found", "--", "sh", "-c", script, ok=False)
    assert "| real cause" in done.stderr
    assert sorted(os.listdir("found")) == ["baseline.jsonl", "baseline.log", "earlier"]
    assert (folder / "found/earlier/1/500-list-pods-1.yaml").exists()
    assert (folder / "found/earlier/1/report.html").exists()


def test_no_credential_is_kept_and_the_umask_holds(folder, cluster):
    command = f"kubectl --token {cluster.token} get --raw /readyz"
    hooks = f"--before '{command}' --check '{command}'"
    call("sh", "-c", f"umask 077; kubefault explore -o found --faults 500 {hooks} -- {command}", ok=False)
    assert len(findings("found")) == 1
    for path, text in contents(folder / "found").items():
        assert cluster.token not in text, path
        assert stat.S_IMODE(path.stat().st_mode) == 0o600, path


def test_shards_divide_one_plan(folder):
    planned = explore("-o", "plan", "--dry-run", "--skip", "{verb: watch}", "--", *GET)
    names = [trial["name"] for trial in json.loads((folder / "plan/plan.json").read_text())["trials"]]
    assert f"{len(names)} trials. A run takes about" in planned.stdout
    assert os.listdir("plan") == ["plan.json"]
    for index in range(2):
        explore("-o", "shards", "--plan", "plan/plan.json", "--shard", f"{index}/2", "--", *GET)
    assert sorted(results("shards")) == sorted(names)
    other = call("kubefault", "explore", "-o", "other", "--plan", "plan/plan.json", "--", "true", ok=False)
    assert "the command was kubectl get" in other.stderr


def test_a_search_that_is_killed_resumes_to_the_same_results(folder):
    victim = random.Random(7).randint(2, 4)
    script = f"[ $KUBEFAULT_TRIAL = {victim} ] && [ -p fifo ] && echo >fifo && sleep 999; {READY}"
    words = ["--faults", "429,500,503,goaway", "--", "sh", "-c", script]
    explore("-o", "whole", *words)
    os.mkfifo("fifo")
    with started("kubefault", "explore", "-o", "killed", *words) as search:
        (folder / "fifo").read_text()
        search.kill()
    os.remove("fifo")
    assert "cut short" in call("kubefault", "report", "killed", ok=False).stdout
    explore("-o", "killed", "--resume", *words)
    assert results("killed") == results("whole") and len(results("whole")) == 4
    assert [each["id"] for each in findings("killed")] == [each["id"] for each in findings("whole")]


def test_a_search_of_a_script_that_has_changed_is_not_resumed(folder):
    (folder / "s.sh").write_text(f"{READY} || {READY}")
    assert explore("-o", "found", "--faults", 500, "--", "sh", "s.sh").returncode == 0
    (folder / "s.sh").write_text(READY)
    done = call("kubefault", "explore", "-o", "found", "--faults", 500, "--resume", "--", "sh", "s.sh", ok=False)
    assert done.returncode == 2 and "s.sh has changed" in done.stderr


def test_a_repeat_line_fails_once_its_rule_matches_nothing(folder):
    (folder / "s.sh").write_text(READY)
    explore("-o", "found", "--faults", 500, "--", "sh", "s.sh")
    (folder / "s.sh").write_text("kubectl get --raw /livez")
    done = call("sh", "-c", findings("found")[0]["repeat"], ok=False)
    assert done.returncode == 123 and "nothing was tested" in done.stderr


def test_a_log_has_no_value_of_a_secret_that_the_command_read(folder, cluster, namespace):
    cluster.kubectl("create", "secret", "generic", "s", "-n", namespace, "--from-literal=a=correct-horse")
    script = f"kubectl get secret s -n {namespace} -o jsonpath='{{.data.a}}' | tee /dev/stderr | base64 -d; {READY}"
    explore("-o", "found", "--faults", 500, "--only", "{path: /readyz}", "--", "sh", "-c", script)
    assert "<hidden>" in (folder / "found/500-readyz-1.log").read_text()
    for path, text in contents(folder / "found").items():
        assert "correct-horse" not in text and "Y29ycmVjdC1ob3JzZQ" not in text, path


def test_a_controller_that_ends_at_once_leaves_its_log_and_its_last_error(folder):
    command = ["sh", "-c", "echo 'error: no namespace to elect a leader in'; echo bye; exit 1"]
    done = call("kubefault", "explore", "-o", "found", "--scenario", "true", "--", *command, ok=False)
    assert done.returncode == 2 and "its last error was: error: no namespace" in done.stderr
    assert "--metrics-bind-address" not in done.stderr
    assert "bye" in (folder / "found/baseline.log").read_text()


def test_background_faults_are_in_every_trial_but_may_not_break_the_command_alone(folder):
    slow = "{name: slow, fault: {delay: 1ms}}"
    explore("-o", "found", "--faults", 500, "--rule", slow, "--", *GET)
    assert "slow" in (folder / "found/500-list-pods-1.yaml").read_text()
    done = call("kubefault", "explore", "-o", "found", "--rule", "{fault: {status: 500}}", "--", *GET, ok=False)
    assert "under the background faults alone" in done.stderr
