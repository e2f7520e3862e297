"""Each test provokes an error from the real apiserver, and compares it with the one that is injected.

The status, the headers and the body must be equal, in JSON and protobuf and over both versions of HTTP.
"""

import asyncio
import itertools
import json
import re
import ssl
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager
from dataclasses import dataclass, field
from http.client import HTTPSConnection

import httpx
import pytest

from harness import pki
from harness.cluster import PODS, configmap
from harness.middleboxes import listening
from harness.proxy import client, variant
from harness.sandboxes import definition, documents, webhook
from harness.shell import free_port, started, until

JSON, PROTOBUF = "application/json", "application/vnd.kubernetes.protobuf"
AGGREGATED = "application/json;g=apidiscovery.k8s.io;v=v2;as=APIGroupDiscoveryList"
# These differ between two real answers too, so it only matters that they are there.
VARYING = {"date", "audit-id", "x-kubernetes-pf-flowschema-uid", "x-kubernetes-pf-prioritylevel-uid"}
WAYS = list(itertools.product([JSON, PROTOBUF], [False, True]))


@dataclass
class Request:
    path: str
    method: str = "GET"
    body: object = None
    headers: dict = field(default_factory=dict)


@dataclass
class Answer:
    status: int
    headers: dict
    body: bytes


def ask(http, request, accept):
    headers = {"Accept": accept} | request.headers
    answer = http.request(request.method, request.path, headers=headers, json=request.body)
    shown = {name: "…" if name in VARYING else value for name, value in answer.headers.items()}
    return Answer(answer.status_code, shown, answer.content)


def direct(cluster, http2=False, port=None):
    return client(f"127.0.0.1:{port or cluster.port}", trust(cluster), cluster, http2)


def trust(cluster):
    return ssl.create_default_context(cafile=cluster.ca.cert)


def in_every_way(connect, request, ways=WAYS):
    """The answers to one request in each encoding and protocol. Some take seconds, so they are asked at once."""

    def one(way):
        accept, http2 = way
        with connect(http2) as http:
            return ask(http, request, accept)

    with ThreadPoolExecutor() as pool:
        return dict(zip(ways, pool.map(one, ways), strict=True))


def real_answers(cluster, request, port=None, ways=WAYS):
    return in_every_way(lambda http2: direct(cluster, http2, port), request, ways)


def assert_injected(proxy, cluster, request, real, status):
    """`status` is what the real answers must have, which shows that the provocation worked."""
    assert {answer.status for answer in real.values()} == {status}, real
    before = firings(proxy)
    injected = in_every_way(lambda http2: proxy.http(cluster, http2), request, list(real))
    assert firings(proxy) > before
    for way in real:
        assert injected[way] == real[way], way


def firings(proxy):
    return sum(rule["firings"] for rule in proxy.status()["rules"])


def switch_to_copy(proxy, name, changes):
    """Switches to a built-in, with this test's names and numbers in place of the ones that it makes up."""
    proxy.switch(variant(proxy.dir, name, changes))


@contextmanager
def temporarily(cluster, *objects):
    cluster.create(*objects)
    try:
        yield
    finally:
        cluster.kubectl("delete", "-f", "-", input=documents(*objects))


def until_status(cluster, request, status, port=None):
    """Waits for the apiserver to act on its new configuration."""
    with direct(cluster, port=port) as http:
        until(lambda: ask(http, request, JSON).status == status, f"{request.path} to be answered {status}")


def maps(namespace):
    return f"/api/v1/namespaces/{namespace}/configmaps"


def test_everyday_errors(proxy, cluster, namespace):
    there = configmap("there", namespace)
    cluster.create(there)
    outdated = there | {"metadata": {"name": "there", "resourceVersion": "1"}}
    for status, request in [
        (404, Request(f"{maps(namespace)}/absent")),
        (405, Request(f"{maps(namespace)}/there", "POST", there)),
        (409, Request(maps(namespace), "POST", there)),
        (409, Request(f"{maps(namespace)}/there", "PUT", outdated)),
        (413, Request(maps(namespace), "POST", configmap("large", namespace, text="x" * (3 << 20)))),
    ]:
        proxy.rule(f"{{fault: {{status: {status}}}}}")
        assert_injected(proxy, cluster, request, real_answers(cluster, request), status)


def test_a_token_that_has_expired(proxy, cluster):
    # Over HTTP/2 a GOAWAY comes with a 401, and httpx then reads no more.
    ways = [(JSON, False), (PROTOBUF, False)]
    real = real_answers(cluster, Request(PODS, headers={"Authorization": "Bearer no-longer-known"}), ways=ways)
    proxy.rule("{fault: {status: 401}}")
    assert_injected(proxy, cluster, Request(PODS), real, 401)
    proxy.switch("expired-token")
    assert_injected(proxy, cluster, Request(PODS), real, 401)


def test_a_compaction_between_two_pages(proxy, cluster, namespace):
    # Events have no watch cache, which would go on serving pages that etcd has dropped.
    events = f"/api/v1/namespaces/{namespace}/events"
    with direct(cluster) as http:
        for name in "ab":
            http.post(events, json={"metadata": {"name": name}, "involvedObject": {"namespace": namespace}})
        token = http.get(f"{events}?limit=1").json()["metadata"]["continue"]
        later = http.post(maps(namespace), json=configmap("later", namespace)).json()["metadata"]["resourceVersion"]
    httpx.post(f"{cluster.etcd}/v3/kv/compaction", json={"revision": later}, timeout=60).raise_for_status()

    request = Request(f"{events}?limit=1&continue={token}")
    proxy.rule("{fault: expire}")
    assert_injected(proxy, cluster, request, real_answers(cluster, request), 410)


@pytest.mark.parametrize(
    ("query", "status"),
    [("", 504), ("&watch=true&sendInitialEvents=true&resourceVersionMatch=NotOlderThan", 200)],
    ids=["list", "watch"],
)
def test_a_version_from_the_future(proxy, cluster, query, status):
    request = Request(f"/apis/node.k8s.io/v1/runtimeclasses?resourceVersion=1000000{query}")
    real = real_answers(cluster, request)
    # The cache's own version may move on between two answers.
    for (accept, http2), answer in real.items():
        current = re.search(rb"current: \d+", answer.body)[0].decode()
        switch_to_copy(proxy, "version-too-large", {'current: 1000"': f'{current}"'})
        with proxy.http(cluster, http2) as http:
            assert ask(http, request, accept) == answer
        assert (answer.status, firings(proxy)) == (status, 1)


def test_a_request_that_takes_too_long(proxy, cluster):
    # The apiserver waits 3 s for this version, and its timeout filter answers first.
    request = Request(f"{PODS}?resourceVersion=1000000&timeout=1s")
    proxy.rule("{fault: {status: 504}}")
    assert_injected(proxy, cluster, request, real_answers(cluster, request), 504)


@contextmanager
def admission(cluster, namespace, resource, review):
    """A webhook on this namespace, served from here. Yields its URL. `review` may take its time."""

    async def handle(reader, writer):
        head = await reader.readuntil(b"\r\n\r\n")
        body = json.loads(await reader.readexactly(int(re.search(rb"(?i)content-length: (\d+)", head)[1])))
        await review()
        verdict = {"uid": body.pop("request")["uid"], "allowed": True}
        writer.write(b"HTTP/1.0 200 OK\r\nContent-Type: application/json\r\n\r\n")
        writer.write(json.dumps(body | {"response": verdict}).encode())

    with listening(handle, cluster.serving) as port:
        url = f"https://127.0.0.1:{port}/"
        configuration = webhook("hook", "", resource)
        configuration["webhooks"][0] |= {
            "name": "hook.example.com",
            "clientConfig": {"url": url, "caBundle": pki.encoded(cluster.ca.cert)},
            "namespaceSelector": {"matchLabels": {"kubernetes.io/metadata.name": namespace}},
        }
        with temporarily(cluster, configuration):
            yield url


def test_a_webhook_that_does_not_answer(proxy, cluster, namespace):
    request = Request(maps(namespace), "POST", {"metadata": {"generateName": "c-"}})
    with admission(cluster, namespace, "configmaps", lambda: asyncio.Event().wait()) as url:
        quicker = '{"webhooks": [{"name": "hook.example.com", "timeoutSeconds": 2}]}'
        cluster.kubectl("patch", "validatingwebhookconfiguration", "hook", "-p", quicker)
        with direct(cluster) as http:
            until(lambda: b"timeout=2s" in ask(http, request, JSON).body, "the webhook to be called")
        real = real_answers(cluster, request)
    changes = {"https://hook.default.svc:443/?timeout=10s": f"{url}?timeout=2s", "delay: 10s": "delay: 0s"}
    switch_to_copy(proxy, "webhook-timeout", changes)
    assert_injected(proxy, cluster, request, real, 500)


def test_a_race_for_a_quota(proxy, cluster, namespace):
    quota = f"/api/v1/namespaces/{namespace}/resourcequotas/quota"
    merge = {"Content-Type": "application/merge-patch+json"}
    cluster.kubectl("create", "quota", "quota", "-n", namespace, "--hard", "configmaps=1000")
    request = Request(maps(namespace), "POST", {"metadata": {"generateName": "c-"}})
    numbers = itertools.count()
    with direct(cluster) as http:
        usage = {"hard": {"configmaps": "1000"}, "used": {"configmaps": "0"}}
        http.patch(f"{quota}/status", headers=merge, json={"status": usage}).raise_for_status()

        async def write_first():
            """Runs while the apiserver records a create in the quota's status, and so wins every race with it."""
            http.patch(quota, headers=merge, json={"metadata": {"labels": {"n": str(next(numbers))}}})

        with admission(cluster, namespace, "resourcequotas/status", write_first):
            until_status(cluster, request, 409)
            real = real_answers(cluster, request)
    switch_to_copy(proxy, "quota-conflict", {"nth: 1": "nth: 1.."})
    assert_injected(proxy, cluster, request, real, 409)


@contextmanager
def unfinished_write(cluster, path, headers, port=None):
    """A request that stays in flight, because its body never comes."""
    with closing(HTTPSConnection("127.0.0.1", port or cluster.port, context=trust(cluster))) as connection:
        promises = {"Content-Length": "2", "Content-Type": JSON, "Expect": "100-continue"}
        connection.request("POST", path, headers={"Authorization": f"Bearer {cluster.token}"} | promises | headers)
        # Go says this when the handler begins to read the body.
        assert connection.sock.recv(100).startswith(b"HTTP/1.1 100 Continue")
        yield


def test_priority_and_fairness(proxy, cluster, namespace):
    group = {"apiVersion": "flowcontrol.apiserver.k8s.io/v1", "metadata": {"name": namespace}}
    no_seats = {"nominalConcurrencyShares": 0, "borrowingLimitPercent": 0, "limitResponse": {"type": "Reject"}}
    level = group | {"kind": "PriorityLevelConfiguration", "spec": {"type": "Limited", "limited": no_seats}}
    rule = {
        "subjects": [{"kind": "User", "user": {"name": namespace}}],
        "resourceRules": [{"verbs": ["*"], "apiGroups": ["*"], "resources": ["*"], "namespaces": ["*"]}],
    }
    flow = group | {"kind": "FlowSchema", "spec": {"priorityLevelConfiguration": {"name": namespace}, "rules": [rule]}}
    cluster.kubectl("create", "role", "maps", "-n", namespace, "--verb", "*", "--resource", "configmaps")
    cluster.kubectl("create", "rolebinding", "maps", "-n", namespace, "--role", "maps", "--user", namespace)
    request = Request(maps(namespace), headers={"Impersonate-User": namespace})
    until_status(cluster, request, 200)
    with temporarily(cluster, level, flow), direct(cluster) as http:
        uid = cluster.kubectl("get", "flowschema", namespace, "-o", "jsonpath={.metadata.uid}").stdout

        def is_in_force():
            return http.get(request.path, headers=request.headers).headers["x-kubernetes-pf-flowschema-uid"] == uid

        until(is_in_force, "the flow schema to be used")
        with unfinished_write(cluster, request.path, request.headers):
            # After three refusals in one second, the apiserver doubles its Retry-After.
            real = real_answers(cluster, request, ways=[(JSON, False), (PROTOBUF, True)])
    proxy.switch("throttled")
    assert_injected(proxy, cluster, request, real, 429)


@contextmanager
def second_apiserver(cluster, folder):
    port = free_port()
    # With these it goes on listening while it drains. It then answers 429, except to its own user agent,
    # whose watches go on to the filter that answers 503.
    draining = ["--shutdown-send-retry-after", "--shutdown-watch-termination-grace-period=10s"]
    command = [*cluster.commands()["apiserver"], f"--secure-port={port}", *draining]
    with (folder / "apiserver.log").open("w") as log, started(*command, stdout=log) as second:
        ready = ["get", "--raw", "/readyz", "--server", f"https://127.0.0.1:{port}"]
        until(lambda: cluster.kubectl(*ready, ok=False).returncode == 0, "a second apiserver")
        yield second, port
        second.kill()


def test_a_watch_from_before_a_start_and_then_a_shutdown(proxy, cluster, folder):
    with second_apiserver(cluster, folder) as (second, port):
        # Its cache begins at the version at which it started.
        watch = "/apis/node.k8s.io/v1/runtimeclasses?watch=true&resourceVersion="
        with direct(cluster, port=port) as http:
            gone = until(lambda: re.search(r"resource version: 1 \((\d+)\)", http.get(f"{watch}1").text), "a 410")
        request = Request(f"{watch}{int(gone[1]) - 1}")
        proxy.rule("{fault: expire}")
        assert_injected(proxy, cluster, request, real_answers(cluster, request, port), 200)

        request = Request(f"{PODS}?watch=true&timeoutSeconds=1", headers={"User-Agent": "kube-apiserver/test"})
        with unfinished_write(cluster, maps("default"), {}, port):
            second.terminate()
            until_status(cluster, request, 503, port)
            real = real_answers(cluster, request, port)
    proxy.rule("{fault: {status: 503}}")
    assert_injected(proxy, cluster, request, real, 503)


def test_a_cache_that_is_still_filling(proxy, cluster):
    # Its objects cannot be converted from the version in which they are stored, so its cache never fills.
    crd = definition("Icicle")
    stored = crd["spec"]["versions"][0]
    request = Request("/apis/example.test/v2/icicles?watch=true&timeoutSeconds=1")
    with temporarily(cluster, crd), direct(cluster) as http:
        icicles = "/apis/example.test/v1/namespaces/default/icicles"
        icicle = {"apiVersion": "example.test/v1", "kind": "Icicle", "metadata": {"name": "a"}}
        until(lambda: http.post(icicles, json=icicle).status_code == 201, "the CRD to be served")
        converter = {"clientConfig": {"url": f"https://127.0.0.1:{free_port()}"}, "conversionReviewVersions": ["v1"]}
        broken = {
            "versions": [stored | {"storage": False}, stored | {"name": "v2"}],
            "conversion": {"strategy": "Webhook", "webhook": converter},
        }
        mended = {"conversion": {"strategy": "None", "webhook": None}}
        patch = ["patch", "crd", "icicles.example.test", "--type", "merge", "-p"]
        cluster.kubectl(*patch, json.dumps({"spec": broken}))
        try:
            until_status(cluster, request, 429)
            real = ask(http, request, JSON)
        finally:
            cluster.kubectl(*patch, json.dumps({"spec": mended}))
    # The wait grows with the time that the cache has taken so far, and the message gains its last error.
    message = json.loads(real.body)["message"]
    assert message.startswith("storage is (re)initializing")
    changes = {
        "retry-after: 1": f"retry-after: {real.headers['retry-after']}",
        "message: storage is (re)initializing": f"message: {json.dumps(message)}",
    }
    switch_to_copy(proxy, "cold-cache", changes)
    with proxy.http(cluster, http2=False) as http:
        assert ask(http, request, JSON) == real


def test_an_api_group_whose_server_is_down(proxy, cluster):
    spec = {"group": "down.test", "version": "v1", "groupPriorityMinimum": 100, "versionPriority": 100}
    service = {
        "apiVersion": "apiregistration.k8s.io/v1",
        "kind": "APIService",
        "metadata": {"name": "v1.down.test"},
        "spec": spec | {"service": {"name": "absent", "namespace": "default"}, "insecureSkipTLSVerify": True},
    }

    def versions(http, group):
        groups = http.get("/apis", headers={"Accept": AGGREGATED}).json()["items"]
        return [version for item in groups if item["metadata"]["name"] == group for version in item["versions"]]

    with temporarily(cluster, service), direct(cluster) as http:
        until_status(cluster, Request("/apis/down.test/v1"), 503)
        real = real_answers(cluster, Request("/apis/down.test/v1"))
        stale = until(lambda: versions(http, "down.test"), "the group to be in discovery")
        # Today's kubectl says nothing of a stale group.
        assert cluster.kubectl("api-resources").stderr == ""
    for name in ["group-unavailable", "stale-discovery"]:
        proxy.switch(name)
        assert_injected(proxy, cluster, Request("/apis/node.k8s.io/v1"), real, 503)
    with proxy.http(cluster) as http:
        assert versions(http, "node.k8s.io") == stale
    with direct(cluster) as http:
        until(lambda: not versions(http, "down.test"), "the group to leave discovery")


def test_a_group_that_is_not_served(proxy, cluster):
    request = Request("/apis/absent.test/v1/namespaces/default/widgets")
    proxy.switch("crd-not-served")
    assert_injected(proxy, cluster, request, real_answers(cluster, request), 404)


def test_a_kubelet_that_hangs_up(proxy, cluster):
    async def hang_up(reader, _):
        await reader.read(1 << 16)

    upgrade = {"Connection": "Upgrade", "Upgrade": "SPDY/3.1", "X-Stream-Protocol-Version": "v4.channel.k8s.io"}
    request = Request(f"{PODS}/mute/exec?command=true&stdout=true", "POST", headers=upgrade)
    with listening(hang_up) as port, direct(cluster) as http:
        cluster.add_node("mute", "mute", port)
        real = ask(http, request, "*/*")
        cluster.kubectl("delete", "pod/mute", "node/mute", "--force")
    proxy.switch("dial-backend-eof")
    with proxy.http(cluster, http2=False) as http:
        assert ask(http, request, "*/*") == real
