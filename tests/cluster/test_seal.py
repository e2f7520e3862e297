"""Under a sandbox, in any form, no usual way of finding a cluster leads to the user's own."""

import json
import os
import shlex
import shutil
import signal
import subprocess
import sys
from pathlib import Path

import pytest

from harness import decoy as decoys
from harness import ways
from harness.proxy import run
from harness.search import explore, trials
from harness.shell import ROOT, call, need, read_until, started, until

WAYS = shlex.join([sys.executable, "-S", ways.__file__])
PYTEST = [sys.executable, "-m", "pytest", "-p", "kubefault.plugin"]
pytestmark = pytest.mark.timeout(900)


@pytest.fixture
def decoy(folder):
    with decoys.running(folder / "home") as decoy:
        decoy.env["WAYS"] = WAYS
        yield decoy


def test_each_way_reaches_the_users_cluster_without_a_sandbox(decoy, cluster):
    for way in ways.WAYS:
        # A plain run puts its own KUBECONFIG in place of the user's.
        proxy = [] if way == "KUBECONFIG" else ["kubefault", "run", "--kubeconfig", cluster.kubeconfig, "--"]
        done = call(*proxy, "sh", "-c", f"{WAYS} {way}", env=decoy.env, ok=False)
        assert done.returncode == 1 and decoy.take_visits() > 0, way


def test_a_search_and_its_hooks_send_the_users_cluster_nothing(decoy, folder):
    before = decoy.kubeconfig.read_bytes()
    hooks = []
    for hook in ["setup", "before", "check", "observe"]:
        hooks += [f"--{hook}", f"{WAYS} && echo {hook} >>~/ran"]
    hooks += ["--scenario", f"{WAYS} && echo scenario >>~/ran; kubectl create configmap wanted"]
    watch = "kubectl get configmaps --field-selector metadata.name=wanted --watch -o name"
    controller = f"{WAYS} && echo command >>~/ran; {watch} | while read -r _; do kubectl create configmap made; done"
    only = ["--faults", "429", "--only", "{verb: create}", "-j", "1"]
    explore("--sandbox", "-o", "found", *hooks, *only, "--", "sh", "-c", controller, env=decoy.env)

    assert decoy.visits == 0
    assert trials("found")
    ran = set((decoy.home / "ran").read_text().split())
    assert ran == {"setup", "before", "check", "observe", "scenario", "command"}
    assert decoy.kubeconfig.read_bytes() == before


def test_what_a_command_writes_at_home_is_kept_even_if_kubefault_is_killed(decoy):
    (decoy.home / "old").write_text("old\n")
    script = (
        "mkdir ~/new; cat ~/old >~/new/copy; echo more >>~/old; rm ~/.kube/config; echo ready $PPID; exec sleep 600"
    )
    with started("kubefault", "run", "--sandbox", "--", "sh", "-c", script, env=decoy.env) as running:
        *_, keeper = read_until(running, "ready ").split()
        # The keeper is as late as on a very busy machine, and meanwhile another run clears away what dead ones left.
        os.kill(int(keeper), signal.SIGSTOP)
        try:
            running.kill()
            running.wait()
            run("--sandbox", "--", "true", env=decoy.env)
        finally:
            os.kill(int(keeper), signal.SIGCONT)
    until((decoy.home / "new/copy").exists, "the new folder to reach the real home")
    assert (decoy.home / "new/copy").read_text() == "old\n"
    assert (decoy.home / "old").read_text() == "old\nmore\n"
    assert decoy.kubeconfig.exists()


def test_what_a_test_suite_writes_at_home_is_kept_even_if_its_kubefault_is_killed(decoy):
    words = ["kubefault", "serve", "--sandbox", "--attached", "--listen", "127.0.0.1:0", "--dir", "proxy"]
    with started(*words, env=decoy.env, stdin=subprocess.PIPE) as serving:
        *_, seal = read_until(serving, "# seal ").split("# seal ")
        shadow = Path(json.loads(seal)["HOME"])
        (shadow / "new").write_text("new\n")
        serving.kill()
        until(lambda: not shadow.exists(), "the killed proxy's folder to go")
    assert (decoy.home / "new").read_text() == "new\n"


def test_the_lines_that_serve_prints_turn_a_shells_variables_to_the_sandbox(decoy):
    words = ["kubefault", "serve", "--sandbox", "--listen", "127.0.0.1:0", "--dir", "proxy"]
    with started(*words, env=decoy.env) as serving:
        lines = read_until(serving, "export KUBECONFIG=").splitlines()
        exports = "; ".join(line for line in lines if line.startswith("export "))
        by_variable = " ".join(way for way in ways.WAYS if way not in ("home", "kuberc"))
        call("sh", "-c", f"{exports}; {WAYS} {by_variable}", env=decoy.env)
    assert decoy.visits == 0


def test_pytest_sends_the_users_cluster_nothing(decoy):
    shutil.copytree(ROOT / "tests/python/sealed", "suite")
    env = {**decoy.env, "PYTHONPATH": str(ROOT / "python"), "PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1"}
    unsealed = call(*PYTEST, "--tb=line", "suite", env=env, ok=False).stdout
    assert "6 failed" in unsealed and unsealed.count("ApiException: (403)") + unsealed.count("ForbiddenException") >= 5
    assert decoy.take_visits() >= 5 + len(ways.WAYS)

    assert "6 passed" in call(*PYTEST, "--kubefault-sandbox", "suite", env=env).stdout
    assert "6 passed" in call(*PYTEST, "suite", env={**env, "BY_FIXTURE": "1"}).stdout
    assert decoy.visits == 0


def test_a_go_suite_sends_the_users_cluster_nothing(decoy):
    need("sealed.test")
    for test in call("sealed.test", "-test.list=.", env={**decoy.env, "UNSEALED": "1"}).stdout.split():
        call("sealed.test", f"-test.run={test}", env={**decoy.env, "UNSEALED": "1"}, ok=False)
        assert decoy.take_visits() > 0, test

    assert call("sealed.test", "-test.v", env=decoy.env).stdout.count("--- PASS") == 4
    assert Path("was-set-up").exists()
    assert decoy.visits == 0


def test_a_java_program_sends_the_users_cluster_nothing(decoy):
    classpath = (ROOT / "examples/java/target/classpath").read_text().strip()
    quick = "-XX:TieredStopAtLevel=1"
    call("javac", f"-J{quick}", "-proc:none", "-cp", classpath, "-d", ".", ROOT / "tests/cluster/sealed/Ways.java")
    java = ["java", quick, "-cp", f".{os.pathsep}{classpath}", "Ways"]
    env = {**decoy.env, "JAVA_TOOL_OPTIONS": f"-Duser.home={decoy.home} -Dkubernetes.master={decoy.url}"}
    assert call(*java, env=env).stdout.count(" refused\n") == 4
    assert decoy.take_visits() >= 4

    done = run("--sandbox", "--", *java, env=env)
    assert done.stdout.count(" answered\n") == 4, done.stdout + done.stderr
    assert decoy.visits == 0
