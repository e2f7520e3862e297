"""Searches in a sandbox: the reset, a control plane that dies, and the examples that share out a plan."""

import json
import os
import signal
from pathlib import Path

import pytest

from harness.shell import ROOT, call, started
from sandbox_resets import resets

# Each search starts several control planes, which takes minutes on a heavily loaded machine.
pytestmark = pytest.mark.timeout(900)
EXAMPLES = ROOT / "examples/sandbox"


def test_each_trial_starts_from_the_baseline_whatever_the_last_one_left(folder):
    assert "resets in a row" in resets(folder, 2)


def test_a_trial_whose_control_plane_dies_is_run_again(folder):
    # The fifth run is the first trial, after three reference runs and their rerun.
    Path("tmp").mkdir()
    Path("command.py").write_text(
        "import os, signal, subprocess, sys\n"
        "from pathlib import Path\n"
        "from harness.sandboxes import processes_in\n"
        "with open('runs', 'a') as runs:\n"
        "    runs.write('x')\n"
        "if Path('runs').read_text() == 'x' * 5:\n"
        "    for pid, name in processes_in(Path('tmp').resolve()).items():\n"
        "        if name == 'kube-apiserver':\n"
        "            os.kill(pid, signal.SIGKILL)\n"
        "sys.exit(subprocess.call(['kubectl', 'get', '--raw', '/api/v1/namespaces/default']))\n"
    )
    done = call(
        *("kubefault", "explore", "-j", 1, "--sandbox", "-o", "found", "--timeout", "3m"),
        *("--seeds", 1, "--rule", "{match: {verb: get}, fault: {delay: 1ms}}", "--", "python", "command.py"),
        env={"TMPDIR": str(folder / "tmp"), "PYTHONPATH": str(ROOT / "tests/cluster"), "KUBEFAULT_LOG": "debug"},
    )
    assert "sandbox reset in" in done.stderr
    assert "kube-apiserver ended (signal 9)" in done.stderr
    assert len(Path("runs").read_text()) == 6
    assert list(Path("tmp").iterdir()) == []


def test_one_ctrl_c_ends_a_search_during_its_set_up(folder):
    os.mkfifo("begun")
    setup = "echo >begun; sleep 999"
    with started("kubefault", "explore", "--sandbox", "--setup", setup, "-o", "found", "--", "true") as search:
        Path("begun").read_text()
        search.send_signal(signal.SIGINT)
        assert search.wait() == 130


def test_the_job_and_the_workflow_are_valid(cluster, namespace):
    cluster.kubectl("label", "namespace", namespace, "pod-security.kubernetes.io/warn=restricted")
    created = cluster.kubectl("create", "--validate=strict", "-n", namespace, "-f", EXAMPLES / "job.yaml")
    assert created.stderr == ""
    job = json.loads(cluster.kubectl("get", "job", "search", "-n", namespace, "-o", "json").stdout)["spec"]
    assert f"$(JOB_COMPLETION_INDEX)/{job['completions']}" in job["template"]["spec"]["containers"][0]["args"]
    call("actionlint", EXAMPLES / "workflow.yml")


def test_runs_that_go_wrong_in_different_ways_are_all_reported(folder):
    stray = "if [ -e seen ]; then kubectl create cm second; else touch seen; kubectl create sa first; fi"
    script = f"kubectl get --raw /api/v1/namespaces/default || {stray}"
    options = ["--rule", "{match: {resource: namespaces}, fault: {status: 500}}", "--patience", "1s", "--runs", 2]
    done = call("kubefault", "run", "--compare", "--sandbox", "--offline", *options, "--", "sh", "-c", script, ok=False)
    *_, first, second, count = done.stderr.splitlines()
    assert "ServiceAccount first" in first
    assert "in another way" in second and "ConfigMap second" in second
    assert count == "kubefault: 1 of 2 runs went wrong in this way"
