"""What the journal and the rules learn about the object of a request."""

import json

import pytest

from harness.cluster import configmap
from harness.proxy import records, run, serving
from harness.shell import started, until

MERGE = {"Content-Type": "application/merge-patch+json"}
JSON_PATCH = {"Content-Type": "application/json-patch+json"}
APPLY = {"Content-Type": "application/apply-patch+yaml"}


def writes(proxy, *fields):
    proxy.call("kubefault", "stop")
    requests = [request for request in records(proxy.journal, "request") if request["method"] != "GET"]
    return [tuple(request.get(field) for field in fields) for request in requests]


@pytest.mark.parametrize("http2", [True, False])
def test_the_journal_tells_what_each_write_changed(proxy, cluster, namespace, http2):
    maps = f"/api/v1/namespaces/{namespace}/configmaps"
    one, applied = f"{maps}/a", configmap("a", namespace, mine="1")
    with proxy.http(cluster, http2) as http:
        made = http.post(maps, json=configmap("a", namespace, size="1")).json()
        http.put(one, json=made)
        made["metadata"]["finalizers"] = ["test.dev/keep"]
        http.put(one, json=made)
        http.put(one, json=made)
        for _ in range(2):
            http.patch(one, json={"data": {"size": "2"}}, headers=MERGE)
        for _ in range(2):
            http.patch(f"{one}?fieldManager=test", json=applied, headers=APPLY)
        http.patch(f"{one}?dryRun=All", json={"data": {"size": "3"}}, headers=MERGE)
        for _ in range(2):
            http.delete(one)
        http.patch(one, json=[{"op": "remove", "path": "/metadata/finalizers/0"}], headers=JSON_PATCH)
    assert writes(proxy, "verb", "status", "changes", "changed") == [
        ("create", 201, None, True),
        ("update", 200, None, False),
        ("update", 200, ["metadata.finalizers"], True),
        ("update", 409, ["metadata.finalizers"], False),
        ("patch", 200, ["data.size"], True),
        ("patch", 200, ["data.size"], False),
        ("patch", 200, ["data.mine"], True),
        ("patch", 200, None, False),
        ("patch", 200, ["data.size"], False),
        ("delete", 200, None, True),
        ("delete", 200, None, False),
        ("patch", 200, ["metadata.finalizers"], True),
    ]


@pytest.mark.parametrize("fault", ["at: response, fault: eof", "fault: {status: 500}"])
def test_a_faulted_create_is_named_by_its_body(folder, cluster, namespace, fault):
    body = {"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"generateName": "db-"}}
    rule = f"{{match: {{verb: create}}, {fault}}}"
    create = ["kubectl", "create", "--validate=false", "-n", namespace, "-f", "-"]
    assert run("--journal", "j", "--rule", rule, "--", *create, input=json.dumps(body)).returncode == 1
    made = cluster.kubectl("get", "configmaps", "-n", namespace, "-o", "jsonpath={.items[*].metadata.name}").stdout
    (record,) = records(folder / "j", "request", verb="create")
    assert (record["object"], record.get("created", "")) == ("db-*", made)
    assert record["changed"] == ("eof" in fault)


def test_rules_choose_by_object_and_changes_and_no_secret_reaches_the_journal(folder, namespace):
    rules = "[{match: {object: b}, fault: {status: 500}}, {match: {changes: data}, fault: {status: 422}}]"
    with serving(folder, "--rule", rules) as proxy:

        def kubectl(*words):
            return proxy.call("kubectl", "-n", namespace, *words, ok=False).returncode

        assert [kubectl("create", "secret", "generic", name, "--from-literal=hush=x") for name in "ab"] == [0, 1]
        assert kubectl("label", "secret", "a", "x=y") == 0
        assert kubectl("patch", "secret", "a", "-p", '{"stringData": {"hush": "y"}}') == 1
        assert writes(proxy, "status", "changes")[2:] == [(200, ["metadata.labels"]), (422, ["data"])]
    assert "hush" not in proxy.journal.read_text()


def test_a_real_controllers_protobuf_updates_and_events_are_named(proxy, cluster, namespace):
    template = {"metadata": {"labels": {"a": "b"}}, "spec": {"containers": [{"name": "c", "image": "c"}]}}
    spec = {"selector": {"matchLabels": {"a": "b"}}, "template": template}
    metadata = {"name": "r", "namespace": namespace}
    cluster.create({"apiVersion": "apps/v1", "kind": "ReplicaSet", "metadata": metadata, "spec": spec})
    flags = ["--controllers=replicaset", "--leader-elect=false", "--secure-port=0", "--kubeconfig", proxy.kubeconfig]
    with open("controller.log", "w") as log, started("kube-controller-manager", *flags, stdout=log):
        create = proxy.wait_for("request", verb="create", resource="pods", namespace=namespace)
        assert create["object"] == "r-*"
        proxy.wait_for("event", event="ADDED", resource="pods", namespace=namespace, name=create["created"])

        def changes():
            updates = records(proxy.journal, "request", verb="update", namespace=namespace, changed=True)
            return {path for update in updates for path in update["changes"]}

        until(lambda: "status.replicas" in changes(), "the status update")
    assert changes() == {"status.replicas", "status.fullyLabeledReplicas", "status.observedGeneration"}
