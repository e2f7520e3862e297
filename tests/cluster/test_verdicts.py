"""What `report` says that real clients did, against the real apiserver."""

import os
import sys

import pytest

from harness.cluster import configmap
from harness.proxy import GET, run, run_until, verdicts
from harness.shell import call

LOSE_FIRST_CREATE = "{match: {verb: create}, nth: 1, at: response, fault: eof, expect: {recovered: 1m}}"
MAKE_PASSWORD = """
import sys
from kubernetes import client, config
from urllib3.exceptions import HTTPError

namespace, style = sys.argv[1:]
config.load_kube_config()
api = client.CoreV1Api()
for attempt in range(3):
    if style == "careful" and api.list_namespaced_secret(namespace, label_selector="app=db").items:
        break
    try:
        api.create_namespaced_secret(namespace, {"metadata": {"generateName": "db-", "labels": {"app": "db"}}})
        break
    except HTTPError:
        pass
"""


def make_password(cluster, folder, namespace, style):
    done = run(
        "--rule", LOSE_FIRST_CREATE, "--journal", "j", "--", sys.executable, "-c", MAKE_PASSWORD, namespace, style
    )
    names = cluster.kubectl("get", "secrets", "-n", namespace, "-o", "jsonpath={.items[*].metadata.name}").stdout
    [verdict] = verdicts(folder / "j")
    return done, verdict, names.split()


def test_a_naive_retry_of_a_generated_name_is_a_duplicate(cluster, folder, namespace):
    done, verdict, names = make_password(cluster, folder, namespace, "naive")
    assert verdict["outcome"] == "duplicate"
    assert sorted([verdict["duplicate"]["first"], verdict["duplicate"]["second"]]) == sorted(names)
    assert done.returncode == 123
    assert "made a duplicate" in done.stderr


def test_listing_and_adopting_is_a_recovery(cluster, folder, namespace):
    done, verdict, names = make_password(cluster, folder, namespace, "careful")
    assert (verdict["outcome"], verdict["looked"], verdict["findings"]) == ("recovered", "read", [])
    assert len(names) == 1
    assert done.returncode == 0


def test_a_scripts_next_call_is_a_rerun_and_not_a_retry(folder):
    get = " ".join(GET)
    run("--rule", "{times: 1, fault: {status: 500}}", "--journal", "j", "--", "sh", "-c", f"{get}; {get}")
    [verdict] = verdicts(folder / "j")
    assert (verdict["outcome"], verdict["retries"], verdict["process"]) == ("gave-up", 0, "kubectl")
    assert verdict["rerun"]["answer"] == 200


def test_a_client_that_still_waits_when_its_time_is_up_hung(folder):
    assert run_until(any, folder / "j", "--rule", "{fault: stall}", "--for", "1h", "--", *GET).returncode == 0
    assert [verdict["outcome"] for verdict in verdicts(folder / "j")] == ["hung"]


def test_an_informer_whose_watches_expire_relists_and_never_hangs(cluster, folder, namespace):
    cluster.create(configmap("waited-for", namespace))
    wait = ["kubectl", "wait", "-n", namespace, "configmap/waited-for", "--for=jsonpath=.data.never=1"]
    options = ["--rule", "{match: {verb: watch}, fault: expire}", "--timeout", "1h"]
    run_until(lambda faults: len(faults) >= 3, folder / "j", *options, "--", *wait)
    *earlier, last = verdicts(folder / "j")
    assert {(verdict["outcome"], verdict["watch"]) for verdict in earlier} == {("recovered", "relisted")}
    # The time may run out while the client backs off.
    assert last["outcome"] in ("recovered", "unknown")


@pytest.mark.timeout(60)
def test_a_journal_that_nobody_reads_does_not_stop_the_command(folder):
    os.mkfifo("fifo")
    done = call("kubefault", "run", "--journal", "fifo", "--", *GET, ok=False)
    assert "PodList" in done.stdout
    assert done.returncode == 125
    assert "nothing has read it" in done.stderr
