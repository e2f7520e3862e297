"""Public bug reports, each as one rule under which a real client prints or does what was reported.

Where the client has since been fixed, an old release fails under the rule and today's passes.
"""

import json
import re
import shutil
import sys
from pathlib import Path

import pytest
import yaml

from harness.cluster import PODS, configmap
from harness.proxy import GET, MODES, firings, records, run, serving, verdicts
from harness.shell import OLD, ROOT, call, read_until, started, until

PYTHON_CLIENT = "from kubernetes import client, config, watch; config.load_kube_config(); api = client.CoreV1Api()\n"


def fails_with(done, pattern):
    assert done.returncode == 1 and re.search(pattern, done.stderr), done


def write_map(folder, namespace, name, size):
    path = folder / f"{name}.json"
    path.write_text(json.dumps(configmap(name, namespace, text="x" * size)))
    return path


def test_kubernetes_91073_a_reworded_504_is_printed():
    done = run("--rule", "{match: {kind: Pod}, fault: {status: {code: 504, message: hello}}}", "--", *GET)
    fails_with(done, r"^Error from server \(Timeout\): hello\n$")


def test_kubernetes_91073_an_old_informer_asks_for_ever_for_a_version_that_is_too_large(proxy, cluster, namespace):
    """The watch ends, and the list that follows meets an apiserver whose cache will never reach its version."""
    cluster.kubectl("create", "deployment", "app", "--image", "app", "-n", namespace)
    too_large = {
        "code": 504,
        "message": "Timeout: Too large resource version: 9, current: 8",
        "details": {"causes": [{"reason": "ResourceVersionTooLarge", "message": "Too large resource version"}]},
    }

    def rollout_status(kubectl):
        relist = {"verb": "list", "query": {"resourceVersion": [f"{digit}*" for digit in range(1, 10)]}}
        rules = [
            {"name": "end", "match": {"verb": "watch"}, "times": 1, "fault": {"error-event": 500}},
            {"name": "lagging", "match": relist, "fault": {"status": too_large}},
        ]
        proxy.rule(json.dumps(rules))
        env = proxy.env | {"KUBE_FEATURE_WatchListClient": "false"}
        return started(kubectl, "rollout", "status", "deployment/app", "-n", namespace, env=env)

    def watches(epoch):
        return len(records(proxy.journal, "request", verb="watch", epoch=epoch))

    def refusals(epoch):
        return len(records(proxy.journal, "fault", rule="lagging", epoch=epoch))

    with rollout_status(OLD / "bin/kubectl") as old:
        for _ in range(2):
            read_until(old, "Failed to list *unstructured.Unstructured: Timeout: Too large resource version")
        assert watches(1) == 1

    with rollout_status("kubectl") as new:
        until(lambda: refusals(2), "a refusal")
        done = {
            "observedGeneration": 1,
            "replicas": 1,
            "updatedReplicas": 1,
            "readyReplicas": 1,
            "availableReplicas": 1,
        }
        patch = json.dumps({"status": done})
        cluster.kubectl("patch", "deployment", "app", "-n", namespace, "--subresource", "status", "-p", patch)
        read_until(new, "successfully rolled out")
        assert refusals(2) == 1


def test_kubectl_reap_116_an_expired_page_can_be_continued(proxy, cluster, namespace):
    cluster.create(*(configmap(name, namespace) for name in "abc"))
    proxy.rule("{fault: expire, times: 2}")
    done = proxy.call("kubectl", "get", "cm", "-n", namespace, "--chunk-size", 2, ok=False)
    fails_with(done, r"\(Expired\): The provided continue parameter is too old .* use the continue token in this")

    with proxy.http(cluster) as http:

        def page(token):
            return http.get(f"/api/v1/namespaces/{namespace}/configmaps", params={"limit": 2, "continue": token}).json()

        expired = page(page("")["metadata"]["continue"])
        assert expired["code"] == 410
        assert [item["metadata"]["name"] for item in page(expired["metadata"]["continue"])["items"]] == ["c"]


def test_airflow_52865_a_watch_is_cut_inside_a_chunk():
    script = PYTHON_CLIENT + "list(watch.Watch().stream(api.list_namespaced_pod, 'default'))"
    done = run("--rule", "{at: stream, after: {bytes: 10}, fault: eof}", "--", sys.executable, "-c", script)
    fails_with(done, r"Connection broken: IncompleteRead\(10 bytes read, \d+ more expected\)")


def test_helm_9710_a_quota_conflict_is_retried_only_by_a_fixed_helm(folder, namespace):
    message = 'Operation cannot be fulfilled on resourcequotas "quota": the object has been modified'
    details = {"name": "quota", "kind": "resourcequotas"}
    status = {"code": 409, "reason": "Conflict", "message": message, "details": details}
    rule = json.dumps({"match": {"verb": "create", "kind": "ConfigMap"}, "times": 1, "fault": {"status": status}})
    install = [ROOT / "examples/chart", "-n", namespace]

    fails_with(run("--rule", rule, "--", OLD / "bin/helm", "install", "old", *install), re.escape(message))
    new = run("--rule", rule, "--journal", "j", "--", "helm", "install", "new", *install, "--server-side=false")
    assert new.returncode == 0, new
    assert [verdict["outcome"] for verdict in verdicts(folder / "j")] == ["recovered"]


def test_victoriametrics_operator_1322_a_watch_ends_with_a_504(folder, proxy, cluster, namespace):
    cluster.kubectl("create", "deployment", "app", "--image", "app", "-n", namespace)
    proxy.rule("{times: 1, fault: {error-event: 504}}")
    with started("kubectl", "rollout", "status", "deployment/app", "-n", namespace, env=proxy.env) as informer:
        said = read_until(informer, "Too large resource version")
    assert re.search(r"watch ended with error.*Timeout: Too large resource version: \d+, current: \d+", said), said


@pytest.mark.parametrize(
    ("rule", "words", "pattern"),
    [
        (
            "{fault: {respond: {code: 200, headers: {Content-Type: text/html}, body: <html>}}}",
            ["get", "pods"],
            "invalid character '<' looking for beginning of value",
        ),
        (
            r'{fault: {garbage: "HTTP/1.1 400 Bad Request\r\n\r\n"}}',
            GET[1:],
            "http: server gave HTTP response to HTTPS client",
        ),
    ],
    ids=["kubectl-764", "rancher-6800"],
)
def test_something_else_answers_in_the_apiservers_place(rule, words, pattern):
    fails_with(run("--rule", rule, "--", "kubectl", *words), pattern)


def test_a_redirect_is_followed():
    rule = f"{{match: {{path: {PODS}}}, fault: {{respond: {{code: 307, headers: {{Location: /version}}}}}}}}"
    assert "gitVersion" in run("--rule", rule, "--", *GET).stdout


def test_kore_177_kubectl_loses_its_columns(proxy):
    def columns():
        return proxy.call("kubectl", "get", "pods").stdout.splitlines()[0].split()

    assert columns() == ["NAME", "READY", "STATUS", "RESTARTS", "AGE"]
    proxy.rule("{match: {verb: list}, fault: {headers: {remove: [Accept]}}}")
    assert columns() == ["NAME", "AGE"]


@pytest.mark.parametrize("env", [{}, {"DISABLE_HTTP2": "1"}], ids=["h2", "http1"])
def test_cert_manager_3467_a_large_write_times_out_and_a_small_one_passes(folder, proxy, cluster, namespace, env):
    proxy.rule("{match: {size: 100KiB..}, direction: upload, after: {bytes: 64KiB}, fault: stall}")
    create = ["kubectl", "create", "--validate=false", "-f"]
    proxy.call(*create, write_map(folder, namespace, "small", 90_000), env=env)
    large = write_map(folder, namespace, "large", 200_000)
    done = proxy.call(*create, large, "--request-timeout", "10s", env=env, ok=False)
    fails_with(done, "Timeout|deadline exceeded")
    assert len(firings(proxy.journal)) == 1
    assert cluster.kubectl("get", "cm", "-n", namespace, "-o", "name").stdout == "configmap/small\n"


def test_helm_10049_a_large_release_vanishes_on_its_way(folder, cluster, namespace):
    chart = Path(shutil.copytree(ROOT / "examples/chart", folder / "chart"))
    # Helm compresses a release, so only what looks random stays large.
    (chart / "filler").write_text(call("openssl", "rand", "-base64", 300_000).stdout)
    rule = "{match: {size: 100KiB..}, direction: upload, after: {bytes: 64KiB}, fault: reset}"
    done = run("--rule", rule, "--journal", "j", "--", "helm", "install", "large", chart, "-n", namespace)
    fails_with(
        done, r'create: failed to create: Post ".*/secrets": .*(connection reset by peer|broken pipe|EOF|closed)'
    )
    assert cluster.kubectl("get", "secrets", "-n", namespace, "-o", "name").stdout == ""
    assert [verdict["outcome"] for verdict in verdicts(folder / "j")] == ["gave-up"]


def test_python_741_only_a_fixed_client_runs_its_plugin_again(folder, cluster, namespace):
    """Each run of the plugin gives a new token, and says that it is about to expire."""
    plugin = folder / "plugin"
    token = f"kubectl --kubeconfig {cluster.kubeconfig} create token default -n {namespace}"
    status = '{"token": "%s", "expirationTimestamp": "%s"}'
    version = "client.authentication.k8s.io/v1beta1"
    credential = f'{{"apiVersion": "{version}", "kind": "ExecCredential", "status": {status}}}'
    plugin.write_text(f"#!/bin/sh\nprintf '{credential}' $({token}) $(date -u -d 1min +%FT%TZ)\n")
    plugin.chmod(0o755)
    config = cluster.write_kubeconfig(folder / "config", user={"exec": {"apiVersion": version, "command": str(plugin)}})
    script = """
for _ in range(3):
    try:
        print(client.CoreApi(api.api_client).get_api_versions().versions[0])
    except client.ApiException as error:
        print(error.status)
        last = error
        continue
    last = None
raise SystemExit(last is not None)
"""

    def attempt(env):
        flags = ["--kubeconfig", config, "--rule", "{nth: 2, fault: revoke}", "--journal", "j"]
        done = run(*flags, "--", sys.executable, "-c", PYTHON_CLIENT + script, env=env)
        return done.stdout.split() or done.stderr, [verdict["outcome"] for verdict in verdicts(folder / "j")]

    assert attempt({"PYTHONPATH": str(OLD / "python")}) == (["v1", "401", "401"], ["gave-up"])
    assert attempt({}) == (["v1", "401", "v1"], ["recovered"])


def test_a_revoked_certificate_is_refused_and_a_token_is_not(proxy, cluster):
    proxy.rule("{times: 1, fault: revoke}")
    for _ in range(2):
        fails_with(proxy.call(*GET, ok=False), r"You must be logged in to the server \(Unauthorized\)")
    with proxy.http(cluster) as http:
        assert http.get(PODS).status_code == 200


@pytest.mark.parametrize("own_ca", [False, True], ids=["generated", "given"])
def test_rancher_25858_a_client_must_read_its_ca_again(folder, cluster, own_ca):
    flags = ["--ca-cert", cluster.ca.cert, "--ca-key", cluster.ca.key] if own_ca else []
    given = cluster.ca.cert.read_text()
    with serving(folder, "--rule", "{times: 1, fault: {bad-cert: rotated}}", *flags) as proxy:
        earlier = shutil.copy(proxy.kubeconfig, folder / "earlier")
        for _ in range(2):
            done = proxy.call(*GET, "--kubeconfig", earlier, ok=False)
            fails_with(done, r"certificate signed by unknown authority \(possibly because of .* candidate authority")
        proxy.call(*GET)
        with proxy.http(cluster) as http:
            assert http.get(PODS).status_code == 200
    assert cluster.ca.cert.read_text() == given and not records(proxy.journal, "note")
    assert len(firings(proxy.journal)) == 1


def test_kubernetes_73845_a_watch_goes_back(proxy, cluster, namespace):
    cluster.create(configmap("c", namespace, v="0"))
    proxy.rule("{nth: 4, fault: {rewind: 3}}")
    watch = ["kubectl", "get", "--raw", f"/api/v1/namespaces/{namespace}/configmaps?watch=1"]
    with started(*watch, env=proxy.env) as watcher:
        seen = read_until(watcher, '"v":"0"')
        for value in "1234":
            cluster.kubectl("patch", "cm", "c", "-n", namespace, "-p", json.dumps({"data": {"v": value}}))
        seen += read_until(watcher, '"v":"4"')
    assert "".join(json.loads(line)["object"]["data"]["v"] for line in seen.splitlines()) == "01231234"


def test_charmed_kubernetes_172_an_event_waits_for_the_buffer_to_fill(proxy, cluster, namespace):
    proxy.rule("{match: {verb: watch}, fault: {buffer: 4KiB}}")
    cluster.create(configmap("small", namespace))
    watch = f"/api/v1/namespaces/{namespace}/configmaps?watch=1"
    with started("kubectl", "get", "--raw", watch, env=proxy.env) as watcher:
        proxy.wait_for("event", name="small")
    assert proxy.wait_for("request", verb="watch")["bytes"] == 0

    with started("kubectl", "get", "--raw", watch, env=proxy.env) as watcher:
        cluster.create(configmap("large", namespace, text="x" * 5000))
        read_until(watcher, '"name":"small"')
    assert proxy.wait_for("request", verb="watch", bytes=4096)


def test_kubernetes_59848_a_lagging_apiserver_brings_a_deleted_object_back(proxy, cluster, namespace):
    script = PYTHON_CLIENT + f"print(len(api.list_namespaced_config_map('{namespace}', resource_version='0').items))"
    proxy.call("kubectl", "create", "configmap", "gone", "-n", namespace)
    proxy.call("kubectl", "delete", "configmap", "gone", "-n", namespace)
    assert proxy.call(sys.executable, "-c", script).stdout == "0\n"
    proxy.rule("{fault: {behind: 1h}}")
    assert proxy.call(sys.executable, "-c", script).stdout == "1\n"


def test_aks_141_a_name_that_does_not_resolve_is_beyond_a_proxy():
    error = "Unable to connect to the server: dial tcp: lookup a.example.com on 10.0.0.2:53: no such host"
    done = call("kubefault", "profiles", "--for", error, ok=False)
    fails_with(done, "is beyond a proxy")
    assert done.stdout == ""


@pytest.mark.parametrize("mode", MODES)
def test_helm_13572_a_record_is_corrupt(folder, namespace, mode):
    rule = "{after: {bytes: 100KiB}, fault: corrupt}"
    install = ["helm", "install", "app", ROOT / "examples/chart", "-n", namespace]
    done = run("--mode", mode, "--rule", rule, "--journal", "j", "--", *install)
    fails_with(done, "local error: tls: bad record MAC")
    assert verdicts(folder / "j")[0]["outcome"] == "gave-up"


@pytest.mark.parametrize(
    "rule",
    [
        {"match": {"size": "1KiB.."}, "direction": "upload", "after": {"bytes": 9}, "fault": {"rst-stream": "cancel"}},
        {"fault": {"respond": {"code": 502, "headers": {"Via": ["a: b", "1.10"]}, "body": "<p>\r\n'#' é\n"}}},
        {"fault": {"garbage": "HTTP/1.1 400\r\n\r\n"}},
        {"fault": "revoke"},
    ],
    ids=["upload", "respond", "garbage", "revoke"],
)
def test_a_failure_is_replayed_and_shrunk_to_the_same_rule(folder, namespace, rule):
    body = write_map(folder, namespace, "a", 2000)
    command = ["kubectl", "create", "--raw", f"/api/v1/namespaces/{namespace}/configmaps?dryRun=All", "-f", body]
    assert run("--rule", json.dumps(rule), "--journal", "j", "--", *command).returncode == 1
    call("kubefault", "replay", "j", "--journal", "again", "--", *command, ok=False)
    assert firings(folder / "again") == firings(folder / "j") != []
    call("kubefault", "shrink", "j", "-o", "min.yaml", "--confirm", 1, "--", *command)
    (shrunk,) = yaml.safe_load((folder / "min.yaml").read_text())["rules"]
    assert (shrunk["fault"], shrunk.get("direction")) == (rule["fault"], rule.get("direction"))
    assert run("-p", "min.yaml", "--", *command).returncode == 1


def test_a_409_on_a_create_is_the_apiservers_own(proxy, cluster, namespace):
    create = ["kubectl", "create", "configmap", "twice", "-n", namespace]
    proxy.call(*create)
    real = proxy.call(*create, ok=False)
    proxy.rule("{match: {verb: create}, fault: {status: 409}}")
    assert proxy.call(*create, ok=False).stderr == real.stderr != ""
    assert len(firings(proxy.journal)) == 1
