"""kill, hold, behind and conflict."""

import json
import sys
import time
from contextlib import contextmanager

import pytest

from harness.cluster import configmap
from harness.proxy import records, run, serving
from harness.shell import call, started, until

JSON, PROTOBUF = "application/json", "application/vnd.kubernetes.protobuf"
INITIAL_EVENTS = "sendInitialEvents=true&resourceVersionMatch=NotOlderThan&allowWatchBookmarks=true"
KILLED = 128 + 9


def names(cluster, namespace):
    return cluster.kubectl("get", "configmaps", "-n", namespace, "-o", "jsonpath={.items[*].metadata.name}").stdout


def read_through(chunks, wanted):
    seen = b""
    while wanted not in seen:
        seen += next(chunks)
    return seen


@pytest.mark.parametrize(("stage", "made"), [("request", ""), ("response", "a")])
def test_kill_ends_the_whole_tree_before_the_reply(folder, cluster, namespace, stage, made):
    script = f"kubectl create configmap a -n {namespace}; echo survived"
    done = run("--rule", f"{{match: {{verb: create}}, at: {stage}, fault: kill}}", "--", "sh", "-c", script)
    assert (done.returncode, done.stdout) == (KILLED, "")
    assert "error" not in done.stderr.lower()
    assert names(cluster, namespace) == made


def test_kill_comes_before_its_event(folder, cluster, namespace):
    cluster.create(configmap("fatal", namespace))
    watch = ["kubectl", "get", "--raw", f"/api/v1/namespaces/{namespace}/configmaps?watch=1&timeoutSeconds=20"]
    done = run("--rule", "{match: {name: fatal}, at: event, fault: kill}", "--", *watch)
    assert (done.returncode, done.stdout) == (KILLED, "")


@pytest.mark.parametrize("fault", ["kill", "conflict"])
def test_a_proxy_that_did_not_start_its_client_refuses(proxy, folder, fault):
    rule = ["--rule", f"{{fault: {fault}}}"]
    switch = proxy.call("kubefault", "switch", *rule, ok=False)
    serve = call("kubefault", "serve", "--listen", "127.0.0.1:0", "--dir", "other", *rule, ok=False, timeout=60)
    for done in (switch, serve):
        assert f"has `{fault}`, but kubefault did not start the client" in done.stderr


@pytest.mark.parametrize(("accept", "stage"), [(JSON, "stream"), (PROTOBUF, "stream"), (PROTOBUF, "event")])
def test_a_hold_lets_the_initial_events_by_and_then_keeps_order(proxy, cluster, namespace, accept, stage):
    maps = f"/api/v1/namespaces/{namespace}/configmaps"
    cluster.create(configmap("cm-old", namespace))
    proxy.rule(f"{{at: {stage}, match: {{verb: watch}}, nth: 1, fault: {{hold: {{then: expire}}}}}}")
    with (
        proxy.http(cluster) as http,
        http.stream("GET", f"{maps}?watch=1&{INITIAL_EVENTS}", headers={"Accept": accept}) as answer,
    ):
        chunks = answer.iter_raw()
        assert b"cm-old" in read_through(chunks, b"initial-events-end")
        for name in ("cm-a", "cm-b"):
            http.post(maps, json=configmap(name, namespace))
        proxy.wait_for("fault")
        # A switch releases what is held.
        proxy.switch("none")
        assert b"cm-a" in read_through(chunks, b"cm-b")
    switched = records(proxy.journal, "switch")[-1]["t"]
    assert proxy.wait_for("event", name="cm-b")["t"] >= switched


@pytest.mark.parametrize(("then", "last"), [("release", "ADDED"), ("expire", "ERROR")])
def test_a_timed_hold_ends_by_itself(proxy, cluster, namespace, then, last):
    cluster.create(configmap("a", namespace))
    proxy.rule(f"{{at: stream, fault: {{hold: {{for: 500ms, then: {then}}}}}}}")
    with proxy.http(cluster) as http:
        began = time.monotonic()
        with http.stream("GET", f"/api/v1/namespaces/{namespace}/configmaps?watch=1") as answer:
            event = json.loads(next(answer.iter_lines()))
    assert time.monotonic() - began >= 0.5
    assert event["type"] == last


@contextmanager
def replicaset_controller(proxy, cluster, namespace, watch_list):
    """kube-controller-manager, whose informers use protobuf. Yields a way to get its one pod's name."""
    template = {"metadata": {"labels": {"a": "b"}}, "spec": {"containers": [{"name": "c", "image": "c"}]}}
    spec = {"selector": {"matchLabels": {"a": "b"}}, "template": template}
    metadata = {"name": "r", "namespace": namespace}
    cluster.create({"apiVersion": "apps/v1", "kind": "ReplicaSet", "metadata": metadata, "spec": spec})
    flags = ["--controllers=replicaset", "--leader-elect=false", "--secure-port=0", "--kubeconfig", proxy.kubeconfig]
    flags.append(f"--feature-gates=WatchListClient={str(watch_list).lower()}")
    with open("controller.log", "w") as log, started("kube-controller-manager", *flags, stdout=log):
        yield lambda: cluster.kubectl("get", "pods", "-n", namespace, "-o", "name").stdout.strip()


@pytest.mark.parametrize("watch_list", [False, True], ids=["classic", "initial-events"])
def test_a_real_informer_relists_after_a_gap(folder, cluster, namespace, watch_list):
    rule = "{match: {resource: pods, event: DELETED}, times: 1, fault: {hold: {for: 300ms, then: expire}}}"
    with serving(folder, "--rule", rule) as proxy, replicaset_controller(proxy, cluster, namespace, watch_list) as pod:
        first = until(pod, "the first pod")
        cluster.kubectl("delete", first, "-n", namespace)
        until(lambda: pod() not in ("", first), "the controller to replace the pod")
        assert proxy.wait_for("request", verb="watch", resource="pods")["ended_by"] == "injected"
    assert bool(records(proxy.journal, "request", verb="list", resource="pods")) != watch_list


def test_behind_shows_the_past_to_cached_lists_and_their_watches_alone(proxy, cluster, namespace):
    maps = f"/api/v1/namespaces/{namespace}/configmaps"
    with proxy.http(cluster) as http:
        http.post(maps, json=configmap("cm-gone", namespace))
        cluster.kubectl("delete", "configmap", "cm-gone", "-n", namespace)
        proxy.rule("{fault: {behind: 1h}}")
        for accept in (JSON, PROTOBUF):
            assert b"cm-gone" in http.get(f"{maps}?resourceVersion=0&limit=500", headers={"Accept": accept}).content
        assert b"cm-gone" not in http.get(maps).content
        with http.stream("GET", f"{maps}?watch=1&{INITIAL_EVENTS}") as answer:
            assert b"cm-gone" not in read_through(answer.iter_raw(), b"initial-events-end")
        assert proxy.status()["rules"][0]["firings"] == 2

        proxy.rule("{fault: {behind: 500ms}}")
        version = http.get(f"{maps}?resourceVersion=0").json()["metadata"]["resourceVersion"]
        with http.stream("GET", f"{maps}?watch=1&resourceVersion={version}") as answer:
            began = time.monotonic()
            http.post(maps, json=configmap("cm-late", namespace))
            read_through(answer.iter_raw(), b"cm-late")
            assert time.monotonic() - began >= 0.49


def test_a_real_classic_informer_starts_in_the_past(proxy, cluster, namespace):
    # The controller will believe in a ReplicaSet that has been deleted, and never see the new one.
    sets = f"/apis/apps/v1/namespaces/{namespace}/replicasets"
    template = {"metadata": {"labels": {"c": "d"}}, "spec": {"containers": [{"name": "c", "image": "c"}]}}
    spec = {"selector": {"matchLabels": {"c": "d"}}, "template": template}
    with proxy.http(cluster) as http:
        http.post(sets, json={"metadata": {"name": "gone"}, "spec": spec}).raise_for_status()
    cluster.kubectl("delete", "replicaset", "gone", "-n", namespace)
    proxy.rule("{fault: {behind: 1h}}")
    with replicaset_controller(proxy, cluster, namespace, watch_list=False):
        assert proxy.wait_for("request", verb="create", resource="pods", namespace=namespace)["object"] == "gone-*"
        assert not records(proxy.journal, "request", object="r-*", namespace=namespace)
        proxy.switch("none")
        proxy.wait_for("request", object="r-*", namespace=namespace)


UPDATE = """
import sys
from kubernetes import client, config
config.load_kube_config()
api = client.CoreV1Api()
read = api.read_namespaced_config_map("a", sys.argv[1])
for write in (
    lambda: api.replace_namespaced_config_map("a", sys.argv[1], read),
    lambda: api.patch_namespaced_config_map("a", sys.argv[1], {"data": {"x": "y"}}),
    lambda: api.patch_namespaced_config_map("missing", sys.argv[1], {"data": {"x": "y"}}),
):
    try:
        print(write().metadata.labels)
    except client.ApiException as error:
        print(error.status)
"""


def test_conflict_leaves_the_decision_to_the_apiserver(folder, cluster, namespace):
    cluster.create(configmap("a", namespace))
    done = run("--journal", "j", "--rule", "{fault: conflict}", "--", sys.executable, "-c", UPDATE, namespace)
    assert done.stdout.split() == ["409", "None", "404"]
    assert [fault["key"] for fault in records(folder / "j", "fault")] == ["update configmaps", "patch configmaps"]


INFORMER = """
import sys
from kubernetes import client, config, watch
config.load_kube_config()
read = client.CoreV1Api().list_namespaced_config_map
seen = read(sys.argv[1], resource_version="0")
with open("seen", "a", buffering=1) as log:
    print("listed", len(seen.items), file=log)
    for event in watch.Watch().stream(read, sys.argv[1], resource_version=seen.metadata.resource_version):
        print(event["type"], file=log)
"""
TIME_TRAVEL = """[
  {match: {step: create}, at: event, times: 1, fault: hold},
  {match: {event: DELETED}, times: 1, fault: kill},
  {fault: {behind: {step: create}}}]"""


def test_a_scenario_releases_holds_and_a_restart_can_land_in_an_earlier_step(folder, namespace):
    (folder / "sample.json").write_text(json.dumps(configmap("a", namespace)))
    done = run("--sample", "sample.json", "--rule", TIME_TRAVEL, "--", sys.executable, "-c", INFORMER, namespace)
    assert done.returncode == 0, done.stderr
    # The second list shows the object although it has been deleted, and its watch then catches up.
    assert (folder / "seen").read_text().splitlines()[:4] == ["listed 0", "ADDED", "listed 1", "DELETED"]
