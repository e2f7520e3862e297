"""With no fault firing, real clients behave as they do without the proxy."""

import base64
import json
import os
import re
import socket
import ssl
import sys

import pytest

from harness.cluster import PODS, configmap
from harness.proxy import SPDY, WEBSOCKET, client
from harness.shell import ROOT, call, free_port, read_until, started

STREAMS = pytest.mark.parametrize("streams", [SPDY, WEBSOCKET], ids=["spdy", "websocket"])


@pytest.mark.parametrize("env", [{}, {"DISABLE_HTTP2": "1"}], ids=["h2", "http1"])
def test_reads_and_writes(either, cluster, namespace, env):
    manifest = json.dumps(configmap("big", namespace, text=os.urandom(400_000).hex()))
    either.call("kubectl", "apply", "--server-side", "-f", "-", input=manifest, env=env)
    for words in (
        ["get", "cm", "-n", namespace, "-o", "yaml"],
        ["logs", "box"],
        ["auth", "whoami"],
        ["get", "cm", "no"],
    ):
        proxied, direct = either.call("kubectl", *words, env=env, ok=False), cluster.kubectl(*words, ok=False)
        assert (proxied.returncode, proxied.stdout) == (direct.returncode, direct.stdout)
        assert proxied.stderr.endswith(direct.stderr)


@pytest.mark.parametrize("http2", [True, False])
def test_statuses_headers_and_bodies_are_the_same(proxy, cluster, http2):
    def seen(http, method, path):
        answer = http.request(method, path)
        headers = [(name, value) for name, value in answer.headers.raw if name.lower() not in (b"date", b"audit-id")]
        return answer.http_version, answer.status_code, sorted(headers), answer.content

    direct = client(f"127.0.0.1:{cluster.port}", ssl.create_default_context(cafile=cluster.ca.cert), cluster, http2)
    with direct, proxy.http(cluster, http2) as proxied:
        for request in [
            ("GET", f"{PODS}/box"),
            ("HEAD", "/livez"),
            ("GET", "/openapi/v2"),
            ("POST", PODS),
            ("GET", "/no"),
        ]:
            assert seen(proxied, *request) == seen(direct, *request)


def test_a_watch_and_a_followed_log_stream(either, cluster, namespace):
    with started("kubectl", "logs", "-f", "box", env=either.env) as logs:
        assert read_until(logs, "line 8").split("\n")[:-1] == [f"line {n}" for n in range(1, 9)]
    cluster.create(configmap("first", namespace))
    with started("kubectl", "get", "cm", "-n", namespace, "--watch", env=either.env) as watch:
        read_until(watch, "first")
        cluster.create(configmap("second", namespace))
        read_until(watch, "second")


@STREAMS
def test_exec_keeps_its_exit_code_and_8_mb(either, streams):
    done = either.call("kubectl", "exec", "box", "--", "sh", "-c", "echo out; exit 7", env=streams, ok=False)
    assert (done.returncode, done.stdout) == (7, "out\n")
    data = base64.b64encode(os.urandom(6_000_000)).decode()
    assert either.call("kubectl", "exec", "-i", "box", "--", "cat", input=data, env=streams).stdout == data


@STREAMS
def test_port_forward(either, streams):
    with started(
        "kubectl", "port-forward", "--address", "127.0.0.1", "box", ":80", env=either.env | streams
    ) as forward:
        port = int(re.search(r"127.0.0.1:(\d+)", read_until(forward, "Forwarding"))[1])
        with socket.create_connection(("127.0.0.1", port)) as echo:
            echo.sendall(b"there and back")
            assert echo.recv(14, socket.MSG_WAITALL) == b"there and back"


def test_helm_installs(either, cluster, namespace):
    assert "STATUS: deployed" in either.call("helm", "install", "app", ROOT / "examples/chart", "-n", namespace).stdout
    assert cluster.kubectl("get", "cm", "app", "-n", namespace, "-o", "jsonpath={.data.greeting}").stdout == "hello"


def test_the_python_client_reads_and_execs(either):
    script = """
from kubernetes import client, config, stream
config.load_kube_config()
api = client.CoreV1Api()
print(api.read_namespaced_pod("box", "default").spec.node_name)
print(stream.stream(api.connect_get_namespaced_pod_exec, "box", "default", command=["echo", "hi"], stdout=True))
"""
    assert either.call(sys.executable, "-c", script).stdout == call(sys.executable, "-c", script).stdout != ""


def test_the_command_is_told_to_reach_the_proxy_past_https_proxy():
    script = "from kubernetes import client, config; config.load_kube_config(); client.VersionApi().get_code()"
    call("kubefault", "run", "--", sys.executable, "-c", script, env={"HTTPS_PROXY": f"http://127.0.0.1:{free_port()}"})


def test_openssl_needs_one_hello_as_it_does_without_the_proxy(cluster, proxy):
    for address in (f"127.0.0.1:{cluster.port}", proxy.status()["listen"]):
        trace = call("openssl", "s_client", "-msg", "-groups", "X25519:P-256:P-384", "-connect", address).stdout
        assert trace.count("ClientHello") == 1
