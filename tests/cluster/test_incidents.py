"""Each built-in profile and single fault, and what a real client prints under it."""

import json
import re
import sys
import time
from concurrent.futures import ThreadPoolExecutor

import pytest

from harness.cluster import PODS, configmap
from harness.proxy import (
    EXEC,
    GET,
    MODES,
    QUICK_PINGS,
    SPDY,
    WEBSOCKET,
    firings,
    records,
    run,
    run_until,
    serving,
    variant,
    verdicts,
)
from harness.shell import call, read_until, started, until


def fails_with(done, pattern):
    assert done.returncode == 1 and re.search(pattern, done.stderr), done
    return done


@pytest.mark.parametrize("mode", MODES)
@pytest.mark.parametrize(
    ("profile", "command", "env", "pattern"),
    [
        ("handshake-stall", GET, {}, "net/http: TLS handshake timeout"),
        ("midstream-eof", GET, {}, "unexpected EOF"),
        ("spdy-drop", EXEC, SPDY, r'error sending request: Post ".*/exec\?.*": unexpected EOF'),
        ("spdy-drop", EXEC, WEBSOCKET, "^error: unexpected EOF"),
        ("h2-connection-lost", GET, QUICK_PINGS, "http2: client connection lost"),
    ],
    ids=["handshake-stall", "midstream-eof", "spdy-drop", "spdy-drop-websocket", "h2-connection-lost"],
)
def test_core_profiles(mode, profile, command, env, pattern):
    done = fails_with(run("--mode", mode, "-p", profile, "--", *command, env=env), pattern)
    assert f"\n{profile} " in call("kubefault", "profiles", "--for", done.stderr).stdout


@pytest.mark.parametrize(
    ("rule", "pattern"),
    [
        ("{at: handshake, fault: eof}", "Unable to connect to the server: EOF"),
        ("{at: handshake, fault: reset}", "read: connection reset by peer"),
        ("{at: request, fault: reset}", "read: connection reset by peer"),
        ("{fault: garbage}", "tls: first record does not look like a TLS handshake"),
        ("{fault: {alert: internal-error}}", "remote error: tls: internal error"),
        ("{fault: {bad-cert: expired}}", "certificate has expired or is not yet valid: current time .* is after"),
        (
            "{fault: {bad-cert: not-yet-valid}}",
            "certificate has expired or is not yet valid: current time .* is before",
        ),
        ("{fault: {bad-cert: unknown-ca}}", "certificate signed by unknown authority"),
        ("{fault: {bad-cert: wrong-name}}", "cannot validate certificate for 127.0.0.1"),
        ("{fault: refuse}", "The connection to the server .* was refused"),
        ("{at: listen, fault: blackhole}", r"dial tcp 127.0.0.1:\d+: i/o timeout"),
        ("{at: request, fault: eof}", "unexpected EOF"),
        (
            "{fault: {goaway: {close: true}}}",
            'http2: server sent GOAWAY and closed the connection; LastStreamID=1, ErrCode=NO_ERROR, debug=""',
        ),
        ("{fault: {goaway: {close: true, code: enhance-your-calm, debug: why}}}", 'ENHANCE_YOUR_CALM, debug="why"'),
        ("{fault: {status: 401}}", r"You must be logged in to the server \(Unauthorized\)"),
        ("{fault: {status: 500}}", "Error from server: etcdserver: request timed out"),
        ("{fault: {status: 504}}", r"Error from server \(Timeout\)"),
    ],
)
def test_single_faults(rule, pattern):
    fails_with(run("--rule", rule, "--", *GET), pattern)


@pytest.mark.parametrize(
    ("fault", "env", "pattern"),
    [
        ("eof", {}, "unexpected EOF"),
        ("eof", {"DISABLE_HTTP2": "1"}, "unexpected EOF"),
        ("{rst-stream: internal-error}", {}, "stream error: stream ID 1; INTERNAL_ERROR; received from peer"),
    ],
)
def test_kubectl_gets_exactly_the_bytes_let_through(fault, env, pattern):
    done = fails_with(
        run("--rule", f"{{at: stream, after: {{bytes: 77}}, fault: {fault}}}", "--", *GET, env=env), pattern
    )
    assert len(done.stdout) == 77


@pytest.mark.parametrize("fault", ["{goaway: {unprocessed: true}}", "{rst-stream: refused-stream}"])
def test_go_replays_in_silence_what_was_not_processed(folder, fault):
    done = run("--rule", f"{{times: 2, fault: {fault}}}", "--journal", "j", "--", *GET)
    assert (done.returncode, done.stderr, len(records(folder / "j", "request"))) == (0, "", 3)

    def has_stormed(faults):
        return any(last["t"] - first["t"] < 0.9 for first, last in zip(faults, faults[13:], strict=False))

    is_enough = has_stormed if "goaway" in fault else lambda faults: len(faults) >= 4
    endless = run_until(is_enough, folder / "j", "--rule", f"{{fault: {fault}}}", "--timeout", "1h", "--", *GET)
    verdict = verdicts(folder / "j")[0]
    assert (endless.returncode, endless.stderr, verdict["outcome"]) == (124, "", "hung")
    assert ("storm" in verdict["findings"]) == ("goaway" in fault)


@pytest.mark.parametrize(("streams", "attempts"), [(SPDY, ["spdy"]), (WEBSOCKET, ["websocket", "spdy"])])
def test_strip_upgrade(folder, streams, attempts):
    done = run("--rule", "{fault: strip-upgrade}", "--journal", "j", "--", *EXEC, env=streams)
    fails_with(done, r"Error from server \(BadRequest\): Upgrade request required")
    assert [request["upgrade"] for request in records(folder / "j", "request", subresource="exec")] == attempts


def test_dial_backend_eof():
    fails_with(
        run("-p", "dial-backend-eof", "--", *EXEC, env=SPDY), "^Error from server: error dialing backend: EOF\n$"
    )


def test_kubelet_hop_eof_makes_the_real_apiserver_say_it(folder, cluster):
    with serving(folder, "--mode", "passthrough", "--upstream", f"127.0.0.1:{cluster.kubelet_port}") as hop:
        cluster.add_node("behind-proxy", "far", int(hop.status()["listen"].split(":")[1]))
        command = ["exec", "far", "--", "echo", "reached"]
        assert cluster.kubectl(*command, env=SPDY).stdout == "reached\n"
        hop.switch("kubelet-hop-eof")
        fails_with(cluster.kubectl(*command, env=SPDY, ok=False), "^Error from server: error dialing backend: EOF\n$")
    cluster.kubectl("delete", "pod/far", "node/behind-proxy", "--force")


def test_flaky_balancer_fails_the_same_calls_for_the_same_seed(folder):
    script = "for i in 1 2 3 4 5 6 7 8; do kubectl exec box -- true 2>&1 | sed 's/Post .*:/Post:/'; echo $i; done"

    def attempt(_):
        return run("-p", "flaky-balancer", "--seed", 12, "--", "sh", "-c", script, env=SPDY).stdout

    with ThreadPoolExecutor() as pool:
        first, second = pool.map(attempt, range(2))
    assert first == second
    assert "net/http: TLS handshake timeout" in first and "error sending request: Post: unexpected EOF" in first


def test_idle_drop_hangs_a_pooled_request_unacknowledged_and_spares_a_pinging_client(folder, cluster):
    profile = variant(folder, "idle-drop", {"idle: 4m": "idle: 8s"})
    script = """
import sys
from kubernetes import client, config
config.load_kube_config()
settings = client.Configuration.get_default_copy()
settings.retries = 0
api = client.CoreV1Api(client.ApiClient(settings))
api.read_namespaced_pod("box", "default")
sys.stdin.readline()
api.read_namespaced_pod("box", "default", _request_timeout=2)
"""
    with (
        serving(folder, "-p", profile) as proxy,
        started(
            "kubectl", "get", "pods", "--watch", env=proxy.env | QUICK_PINGS | {"HTTP2_PING_TIMEOUT_SECONDS": "9"}
        ) as go,
    ):
        read_until(go, "box")
        with started(sys.executable, "-c", script, env=proxy.env, stdin=-1) as python:
            proxy.wait_for("fault")
            python.stdin.write("\n")
            python.stdin.flush()
            port = f":{int(proxy.status()['listen'].split(':')[1]):04X}"

            def retransmitting():
                with open("/proc/net/tcp") as table:
                    return [row for row in map(str.split, table) if row[2].endswith(port) and int(row[6], 16) > 0]

            until(retransmitting, "the client to retransmit")
            read_until(python, "Read timed out")
        assert [firing[2] for firing in firings(proxy.journal)] == ["alpn http/1.1"] and go.poll() is None


@pytest.mark.parametrize("mode", MODES)
@pytest.mark.parametrize("streams", [SPDY, WEBSOCKET], ids=["spdy", "websocket"])
def test_exec_through_connect_works(mode, streams):
    done = run("--mode", mode, "--via-connect", "--", *EXEC[:-1], "echo start; exit 7", env=streams)
    assert (done.returncode, done.stdout) == (7, "start\n")


def test_connect_hang(folder):
    done = run_until(any, folder / "j", "--via-connect", "-p", "connect-hang", "--timeout", "1h", "--", *EXEC)
    assert (done.returncode, done.stdout, done.stderr) == (124, "", "")
    assert records(folder / "j", "fault", at="tunnel")
    own_tunnel = variant(folder, "connect-hang", {"fault: [{delay: 25m}": "nth: 2\n    fault: [{delay: 1s}"})
    fails_with(run("--via-connect", "-p", own_tunnel, "--", *EXEC, env=SPDY), "Service Unavailable")


def test_stale_node(proxy, cluster):
    attached = {"status": {"volumesAttached": [{"name": name, "devicePath": f"/dev/{name}"} for name in "ab"]}}
    cluster.kubectl("patch", "node", "node-1", "--subresource", "status", "-p", json.dumps(attached))
    proxy.switch("stale-node")
    paths = "jsonpath={..volumesAttached}"
    for words in (["node", "node-1"], ["nodes"]):
        seen = json.loads(proxy.call("kubectl", "get", *words, "-o", paths).stdout)
        assert seen == [{"name": "a", "devicePath": ""}, {"name": "b", "devicePath": ""}]
    with started("kubectl", "get", "--raw", "/api/v1/nodes?watch=true", env=proxy.env) as watch:
        event = json.loads(read_until(watch, '"node-1"'))
        assert [volume["devicePath"] for volume in event["object"]["status"]["volumesAttached"]] == ["", ""]
    assert "/dev/b" in cluster.kubectl("get", "node", "node-1", "-o", paths).stdout


def cut_exec(folder, fault, streams):
    """Switches to `exec-cut`, with this fault, once a command that never ends has printed its first line."""
    profile = variant(folder, "exec-cut", {"fault: eof": f"fault: {fault}"})
    script = f"""exec > >(read -r line; echo "$line"; kubefault switch {profile} 2>/dev/null; cat)
    exec kubectl exec box -- sh -c 'echo start; exec sleep 600'"""
    return run("--journal", "j", "--", "bash", "-c", script, env=streams)


@pytest.mark.parametrize("fault", ["eof", "reset"])
def test_exec_cut_exits_0_over_spdy(folder, fault):
    done = cut_exec(folder, fault, SPDY)
    assert (done.returncode, done.stdout) == (0, "start\n")
    # Go logs a reset, though not as the command's error.
    assert done.stderr == "" if fault == "eof" else not re.search("^error", done.stderr, re.MULTILINE)
    assert verdicts(folder / "j")[0]["findings"] == ["silent-success"]


def test_exec_cut_is_an_error_over_websocket_unless_it_ends_cleanly(folder):
    fails_with(cut_exec(folder, "eof", WEBSOCKET), r"close 1006 \(abnormal closure\)")
    ended = cut_exec(folder, "end", WEBSOCKET)
    assert (ended.returncode, ended.stdout) == (0, "start\n")


def test_lost_write(folder, cluster, namespace):
    create = f"kubectl create configmap lost -n {namespace}"
    done = run("-p", "lost-write", "--journal", "j", "--", "sh", "-c", f"{create} || {create}")
    fails_with(done, "(?s)unexpected EOF.*already exists")
    cluster.kubectl("get", "configmap", "lost", "-n", namespace)
    assert [(v["outcome"], v["rerun"]["answer"]) for v in verdicts(folder / "j")] == [("gave-up", 409)]


def test_throttled(folder):
    began = time.monotonic()
    fails_with(run("-p", "throttled", "--journal", "j", "--", *GET), r"Error from server \(TooManyRequests\)")
    assert len(records(folder / "j", "request", status=429)) == 11 and time.monotonic() - began >= 10
    assert verdicts(folder / "j")[0]["findings"] == []


def test_etcd_leader_change(folder):
    fails_with(
        run("-p", "etcd-leader-change", "--journal", "j", "--", *GET), "Error from server: etcdserver: leader changed"
    )
    assert len(records(folder / "j", "request")) == 1


@pytest.mark.parametrize("accept", ["application/json", "application/vnd.kubernetes.protobuf"])
def test_a_bare_status_is_byte_for_byte_what_the_apiserver_sends(proxy, cluster, namespace, accept):
    cluster.create(configmap("there", namespace))
    outdated = configmap("there", namespace) | {"metadata": {"name": "there", "resourceVersion": "1"}}
    anonymous = {"Authorization": ""}
    cases = [
        (404, "GET", f"/apis/apps/v1/namespaces/{namespace}/deployments/absent", {}, None),
        (409, "PUT", f"/api/v1/namespaces/{namespace}/configmaps/there", {}, outdated),
        (403, "GET", f"{PODS}/box/log", anonymous, None),
        (403, "GET", "/api/v1/nodes", anonymous, None),
        (401, "GET", PODS, {"Authorization": "Bearer wrong"}, None),
    ]

    def ask(method, path, headers, body):
        with proxy.http(cluster, http2=False) as http:
            if headers is anonymous:
                headers = {}
                del http.headers["Authorization"]
            answer = http.request(method, path, headers={"Accept": accept} | headers, json=body)
        return answer.status_code, answer.headers["content-type"], answer.content

    for code, *request in cases:
        proxy.switch("none")
        real = ask(*request)
        proxy.rule(f"{{fault: {{status: {code}}}}}")
        assert ask(*request) == real
    assert proxy.wait_for("fault", epoch=2 * len(cases))


def test_a_paged_list_expires(cluster, namespace):
    cluster.create(*(configmap(name, namespace) for name in "ab"))
    done = run("--rule", "{fault: expire}", "--", "kubectl", "get", "cm", "-n", namespace, "--chunk-size", 1)
    fails_with(done, r"Error from server \(Expired\): The provided continue parameter is too old")


def test_a_stale_read_lags_by_one(proxy, cluster, namespace):
    proxy.rule("{match: {resource: configmaps}, fault: stale}")
    cluster.create(configmap("c", namespace))
    seen = []
    for value in "123":
        cluster.kubectl("label", "cm", "c", "-n", namespace, f"v={value}", "--overwrite")
        seen.append(proxy.call("kubectl", "get", "cm", "c", "-n", namespace, "-o", "jsonpath={..labels.v}").stdout)
    assert seen == ["1", "1", "2"]
