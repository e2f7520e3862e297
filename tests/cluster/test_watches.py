"""Watch faults in each encoding, and what real watchers do about them."""

import json
import struct
from contextlib import closing, contextmanager

import pytest
import websocket
import yaml

from harness.cluster import configmap
from harness.proxy import records, variant, verdicts
from harness.shell import ROOT, read_until, started, until

JSON, PROTOBUF = "application/json", "application/vnd.kubernetes.protobuf"
TABLE = "application/json;as=Table;v=v1;g=meta.k8s.io"
EDITS = """[
  {match: {name: cm-b}, fault: drop},
  {match: {name: cm-c, event: ADDED}, fault: duplicate},
  {match: {name: cm-e}, at: event, fault: expire}]"""


@contextmanager
def events(proxy, cluster, path, accept, over_websocket):
    """Each event of a watch, as bytes."""
    if over_websocket:
        url, headers = (
            f"wss://{proxy.status()['listen']}{path}",
            {"Authorization": f"Bearer {cluster.token}", "Accept": accept},
        )
        with closing(websocket.create_connection(url, header=headers, sslopt={"context": proxy.tls()})) as socket:
            yield (data for _, data in iter(socket.recv_data, (8, struct.pack(">H", 1000))))
        return
    with proxy.http(cluster) as http, http.stream("GET", path, headers={"Accept": accept}) as answer:
        body, found = answer.read(), []
        while accept == PROTOBUF and body:
            end = 4 + int.from_bytes(body[:4])
            found, body = [*found, body[4:end]], body[end:]
        yield found or body.splitlines()


@pytest.mark.parametrize("over_websocket", [False, True], ids=["http", "websocket"])
@pytest.mark.parametrize("accept", [JSON, PROTOBUF, TABLE], ids=["json", "protobuf", "table"])
def test_events_are_dropped_repeated_and_expired(proxy, cluster, namespace, accept, over_websocket):
    # Larger than a frame, so that events and chunks do not align.
    cluster.create(*(configmap(f"cm-{letter}", namespace, text="x" * 70_000) for letter in "abcdef"))
    proxy.rule(EDITS)
    with events(proxy, cluster, f"/api/v1/namespaces/{namespace}/configmaps?watch=1", accept, over_websocket) as seen:
        *objects, last = seen
    assert "".join(chr(event[event.index(b"cm-") + 3]) for event in objects) == "accd"
    assert b"ERROR" in last and b"provided watch is too old" in last and (b"k8s\0" in last) == (accept == PROTOBUF)


@pytest.mark.parametrize("over_websocket", [False, True], ids=["http", "websocket"])
@pytest.mark.parametrize("accept", [JSON, PROTOBUF], ids=["json", "protobuf"])
def test_events_are_rewound_buffered_and_failed(proxy, cluster, namespace, accept, over_websocket):
    cluster.create(*(configmap(f"cm-{letter}", namespace, text="x" * 3000) for letter in "abcde"))
    failure = "{nth: 5, at: event, fault: {error-event: 504}}"
    proxy.rule(f"[{{nth: 3, fault: {{rewind: 2}}}}, {{fault: {{buffer: 4KiB}}}}, {failure}]")
    with events(proxy, cluster, f"/api/v1/namespaces/{namespace}/configmaps?watch=1", accept, over_websocket) as seen:
        *objects, last = seen
    assert "".join(chr(event[event.index(b"cm-") + 3]) for event in objects) == "abcbcd"
    assert b"ResourceVersionTooLarge" in last and (b"k8s\0" in last) == (accept == PROTOBUF)


def test_a_websocket_watch_of_a_custom_resource_gets_its_error_in_json(proxy, cluster):
    crd = ROOT / "tests/cluster/gadgets/crd.yaml"
    definition = next(yaml.safe_load_all(crd.read_text()))["spec"]
    cluster.kubectl("apply", "-f", crd)
    cluster.wait_until_established("-f", crd)
    path = f"/apis/{definition['group']}/{definition['versions'][0]['name']}/{definition['names']['plural']}?watch=1"
    warm = ["get", "--raw", f"{path}&timeoutSeconds=1"]
    until(lambda: cluster.kubectl(*warm, ok=False).returncode == 0, "the apiserver's cache to fill")
    proxy.rule("{fault: expire}")
    with events(proxy, cluster, path, f"{PROTOBUF}, {JSON}", over_websocket=True) as seen:
        assert [json.loads(event)["object"]["code"] for event in seen] == [410]


def test_send_initial_events_keeps_its_bookmark(proxy, cluster, namespace):
    cluster.create(*(configmap(name, namespace) for name in "ab"))
    proxy.rule("{fault: drop, nth: 2..}")
    query = "watch=1&sendInitialEvents=true&resourceVersionMatch=NotOlderThan&allowWatchBookmarks=true"
    with started(
        "kubectl", "get", "--raw", f"/api/v1/namespaces/{namespace}/configmaps?{query}", env=proxy.env
    ) as watch:
        seen = map(json.loads, read_until(watch, "k8s.io/initial-events-end").splitlines())
    assert [(event["type"], event["object"]["metadata"].get("name")) for event in seen] == [
        ("ADDED", "a"),
        ("BOOKMARK", None),
    ]


def test_a_gzipped_list_asked_for_as_protobuf_is_patched(proxy, cluster, namespace):
    cluster.create(*(configmap(name, namespace, text="x" * 100_000) for name in "ab"))
    path, accept = f"/api/v1/namespaces/{namespace}/configmaps", {"Accept": f"{PROTOBUF}, */*"}
    with proxy.http(cluster) as http:
        assert http.get(path, headers=accept).headers["content-encoding"] == "gzip"
        proxy.rule("{at: response, fault: {patch: [{op: replace, path: /data/text, value: short}]}}")
        assert [item["data"] for item in http.get(path, headers=accept).json()["items"]] == [{"text": "short"}] * 2


def test_kubectl_reads_a_table_watch_in_tiny_chunks(proxy, cluster, namespace):
    cluster.create(configmap("first", namespace))
    proxy.rule("[{match: {verb: watch}, fault: {rechunk: 3}}, {match: {name: lost}, fault: drop}]")
    with started("kubectl", "get", "cm", "-n", namespace, "--watch", env=proxy.env) as watch:
        read_until(watch, "first")
        cluster.create(configmap("lost", namespace), configmap("found", namespace))
        assert "lost" not in read_until(watch, "found")


@contextmanager
def replicaset_controller(proxy, cluster, namespace):
    """kube-controller-manager, keeping one pod alive. Yields a way to get that pod's name."""
    template = {"metadata": {"labels": {"a": "b"}}, "spec": {"containers": [{"name": "c", "image": "c"}]}}
    spec = {"selector": {"matchLabels": {"a": "b"}}, "template": template}
    cluster.create(
        {"apiVersion": "apps/v1", "kind": "ReplicaSet", "metadata": {"name": "r", "namespace": namespace}, "spec": spec}
    )
    flags = ["--controllers=replicaset", "--leader-elect=false", "--secure-port=0", "--kubeconfig", proxy.kubeconfig]
    with open(proxy.dir / "controller.log", "w") as log, started("kube-controller-manager", *flags, stdout=log):
        ready = ["get", "rs", "r", "-n", namespace, "-o", "jsonpath={.status.replicas}"]
        until(lambda: cluster.kubectl(*ready).stdout == "1", "the controller to see its pod")
        yield lambda: cluster.kubectl("get", "pods", "-n", namespace, "-o", "name").stdout.strip()


def relisted(proxy):
    """What was read from scratch after the switch: by a list, or by a watch with sendInitialEvents."""
    switched = records(proxy.journal, "switch")[0]["t"]
    reads = [r for r in records(proxy.journal, "request") if r["verb"] in ("list", "watch") and r["started"] > switched]
    return {read["resource"] for read in reads if not read.get("resumed")}


def test_missed_delete_makes_a_real_informer_relist(proxy, cluster, namespace):
    with replicaset_controller(proxy, cluster, namespace) as pod:
        first = pod()
        # The second rule only counts: it shows whether a DELETED ever goes by.
        proxy.switch(
            "missed-delete", "--rule", "{name: deleted, match: {event: DELETED}, at: event, fault: {delay: 0s}}"
        )
        proxy.wait_for("fault", rule="cut-off")
        cluster.kubectl("delete", first, "-n", namespace)
        until(lambda: pod() not in ("", first), "the controller to replace the pod")
        assert [rule["firings"] for rule in proxy.status()["rules"]] == [1, 1, 0]
    # A watch is recorded when it ends, and only a stop makes sure that is on disk.
    proxy.call("kubefault", "stop")
    assert [v["watch"] for v in verdicts(proxy.journal) if v["rule"] == "watch-expired"] == ["relisted"]
    assert relisted(proxy) == {"pods"}


def test_a_real_informer_is_fooled_by_a_dropped_protobuf_event(proxy, cluster, namespace):
    with replicaset_controller(proxy, cluster, namespace) as pod:
        proxy.rule(f"{{match: {{resource: pods, namespace: {namespace}, name: 'r-*'}}, fault: drop}}")
        cluster.kubectl("delete", pod(), "-n", namespace)
        proxy.wait_for("fault")
        assert pod() == ""
        proxy.rule("{match: {resource: pods}, at: event, times: 1, fault: expire}")
        cluster.kubectl("annotate", "pod", "box", f"nudge={namespace}", "--overwrite")
        until(pod, "the relist to show that the pod is gone")


def test_rolling_restart_resumes_watches_without_a_relist(proxy, cluster, namespace):
    with replicaset_controller(proxy, cluster, namespace) as pod:
        first = pod()
        # On a busy machine no request may come in the three seconds of 503s.
        proxy.switch(variant(proxy.dir, "rolling-restart", {"9100ms, for: 3s}": "9100ms}\n    times: 2"}))
        proxy.wait_for("fault", rule="restart-away")
        cluster.kubectl("delete", first, "-n", namespace)
        until(lambda: proxy.call("kubectl", "get", "--raw", "/version", ok=False).returncode == 0, "the restart")
        until(lambda: pod() not in ("", first), "the controller to replace the pod")
    assert all(rule["firings"] for rule in proxy.status()["rules"])
    proxy.call("kubefault", "stop")
    assert records(proxy.journal, "request", resource="pods", resumed=True, status=200) and relisted(proxy) == set()
