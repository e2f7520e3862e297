"""Built-ins that come from public reports: a real client prints the reported error, and the error leads back."""

import json
import re
import shutil
import sys
from contextlib import contextmanager

import pytest

from clients.probes import BUILT
from harness.cluster import PODS, configmap
from harness.proxy import records, run
from harness.sandboxes import custom, definition
from harness.shell import OLD, ROOT, call, read_until, started, until

# It is from before aggregated discovery.
OLD_KUBECTL = str(OLD / "bin/kubectl")


def assert_fails_under(name, command, pattern, **options):
    done = run("-p", name, "--journal", "j", "--", *command, **options)
    assert done.returncode == 1 and re.search(pattern, done.stderr), done
    assert_leads_to(name, done.stderr)
    return done


def assert_leads_to(name, printed):
    answer = call("kubefault", "profiles", "--for", "-", input=printed).stdout
    assert answer.splitlines()[1].startswith(f"{name} "), f"{printed}\n{answer}"


def test_the_listing_has_every_built_in_once_under_a_heading():
    _, *groups = call("kubefault", "profiles").stdout.split("\n\n")
    listed = []
    for group in groups:
        heading, *rows = group.splitlines()
        assert heading.startswith("# ") and rows
        listed += [row.split()[0] for row in rows]
    assert sorted(listed) == sorted(path.stem for path in ROOT.glob("profiles/*.yaml"))


def test_version_too_large(folder):
    pattern = r"Error from server \(Timeout\): Timeout: Too large resource version: \d+, current: \d+"
    assert_fails_under("version-too-large", ["kubectl", "get", "--raw", f"{PODS}?resourceVersion=7"], pattern)
    assert run("-p", "version-too-large", "--", "kubectl", "get", "--raw", f"{PODS}?resourceVersion=0").returncode == 0


@contextmanager
def controller(proxy, *flags):
    """kube-controller-manager with one informer, of Nodes."""
    common = ["--controllers=ttl", "--secure-port=0", "--kubeconfig", proxy.kubeconfig]
    with started("kube-controller-manager", *common, *flags) as process:
        yield process


def test_a_real_informer_gets_over_a_version_that_is_too_large(proxy):
    proxy.switch("version-too-large")
    with controller(proxy, "--leader-elect=false", "--feature-gates=WatchListClient=false") as process:
        assert_leads_to("version-too-large", read_until(process, "Too large resource version").splitlines()[-1])

        def lists():
            return [request["status"] for request in records(proxy.journal, "request", verb="list", resource="nodes")]

        # It gives up its version only if the error has the cause that the apiserver gives it.
        until(lambda: 504 in lists() and lists()[-1] == 200, "a list with no version")


def test_cold_cache(folder):
    pattern = r"Error from server \(TooManyRequests\): storage is \(re\)initializing"
    assert_fails_under("cold-cache", ["kubectl", "get", "pods"], pattern)


def test_webhook_timeout(folder, namespace):
    pattern = r'Internal error occurred: failed calling webhook ".*": failed to call webhook: .* deadline exceeded'
    assert_fails_under("webhook-timeout", ["kubectl", "create", "configmap", "c", "-n", namespace], pattern)


def test_quota_conflict_fails_a_create_once(folder, cluster, namespace):
    create = f"kubectl create configmap c -n {namespace}"
    pattern = 'Operation cannot be fulfilled on resourcequotas "quota": the object has been modified'
    assert_fails_under("quota-conflict", ["sh", "-c", f"! {create} && {create} && exit 1"], pattern)
    cluster.kubectl("get", "configmap", "c", "-n", namespace)


UNAVAILABLE = "the server is currently unable to handle the request"


@pytest.mark.parametrize(
    ("name", "kubectl"),
    [("stale-discovery", OLD_KUBECTL), ("group-unavailable", OLD_KUBECTL), ("group-unavailable", "kubectl")],
    ids=["stale-old", "unavailable-old", "unavailable-new"],
)
def test_one_group_fails_discovery_and_the_others_work(folder, name, kubectl):
    cache = f"--cache-dir={folder}/cache"
    done = run("-p", name, "--", "sh", "-c", f"{kubectl} {cache} get pods && {kubectl} {cache} api-resources")
    assert done.returncode == 1 and "box" in done.stdout and "deployments" in done.stdout, done
    assert f"unable to retrieve the complete list of server APIs: node.k8s.io/v1: {UNAVAILABLE}" in done.stderr
    assert_leads_to("group-unavailable", done.stderr)


def test_stale_discovery_fails_client_go(folder):
    pattern = "unable to retrieve the complete list of server APIs: node.k8s.io/v1: stale GroupVersion discovery"
    assert_fails_under("stale-discovery", [BUILT / "client-go", "discover", "default"], pattern)


def test_stale_discovery_hides_a_group_from_kubectl_and_heals_though_it_is_cached(proxy):
    resources = ["kubectl", f"--cache-dir={proxy.dir}/cache", "api-resources"]
    proxy.call(*resources)
    proxy.switch("stale-discovery")
    assert "runtimeclasses" not in proxy.call(*resources).stdout
    proxy.switch("none")
    assert "runtimeclasses" in proxy.call(*resources).stdout


def test_crd_not_served(folder, cluster):
    cluster.create(definition("Latecomer"))
    cluster.wait_until_established("crd/latecomers.example.test")
    (folder / "object.json").write_text(json.dumps(custom("Latecomer", "a")))
    apply = [f"--cache-dir={folder}/cache", "apply", "-f", "object.json"]
    pattern = 'no matches for kind "Latecomer" in version "example.test/v1"'
    try:
        assert_fails_under("crd-not-served", ["kubectl", *apply], f"{pattern}\nensure CRDs are installed first")
        assert_fails_under(
            "crd-not-served", [OLD_KUBECTL, *apply, "--validate=false"], f"unable to recognize .*{pattern}"
        )
        raw = ["kubectl", "get", "--raw", "/apis/example.test/v1/latecomers"]
        assert_fails_under("crd-not-served", raw, "the server could not find the requested resource")
        assert run("-p", "crd-not-served", "--", "kubectl", "get", "deployments,leases,pods").returncode == 0
        assert run("--", "kubectl", *apply).returncode == 0
    finally:
        cluster.kubectl("delete", "crd/latecomers.example.test")


def test_balancer_502(folder):
    pattern = r'an error on the server \("<html>.*502 Bad Gateway.*"\) has prevented the request from succeeding'
    assert_fails_under("balancer-502", ["kubectl", "get", "pods"], pattern)


def test_balancer_413_fails_only_a_large_release(folder, namespace):
    shutil.copytree(ROOT / "examples/chart", "chart")
    assert run("-p", "balancer-413", "--", "helm", "install", "small", "chart", "-n", namespace).returncode == 0
    call("helm", "uninstall", "small", "-n", namespace)
    # helm keeps the chart's files in a Secret. These do not compress, and in helm 3's JSON they are over 1 MiB.
    call("openssl", "rand", "-out", "chart/ballast", 700_000)
    pattern = r"create: failed to create: the server responded with the status code 413 .* \(post secrets\)"
    install = [OLD / "bin/helm", "install", "large", "chart", "-n", namespace]
    assert_fails_under("balancer-413", install, pattern)
    assert run("--", *install).returncode == 0


def test_expired_token_lasts_until_the_client_gets_another(folder, cluster):
    kubeconfig = cluster.write_kubeconfig(folder / "token.yaml", user={"token": cluster.token})
    fresh = cluster.kubectl("create", "token", "default").stdout.strip()
    ask = "kubectl get --raw /api"
    done = run(
        "--kubeconfig", kubeconfig, "-p", "expired-token", "--", "sh", "-c", f"{ask}; {ask}; {ask} --token {fresh}"
    )
    assert (done.returncode, done.stderr) == (0, "error: You must be logged in to the server (Unauthorized)\n" * 2)
    assert "expired-token " in call("kubefault", "profiles", "--for", done.stderr).stdout


def test_lost_lease_ends_a_controller_runtime_operator(folder, cluster):
    crd = ROOT / "examples/go-operator/config/crd.yaml"
    cluster.kubectl("apply", "-f", crd)
    cluster.wait_until_established("-f", crd)
    done = assert_fails_under("lost-lease", ["go-operator", "--leader-elect"], "(?m)^leader election lost$")
    assert "acquired lease" in done.stderr
    cluster.kubectl("delete", "lease", "database-operator")
    cluster.kubectl("delete", "-f", crd)


def test_lost_lease_ends_kube_controller_manager(proxy, namespace):
    proxy.switch("lost-lease")
    quick = ["--leader-elect-lease-duration=5s", "--leader-elect-renew-deadline=4s", "--leader-elect-retry-period=1s"]
    with controller(proxy, f"--leader-elect-resource-namespace={namespace}", *quick) as process:
        read_until(process, "acquired lease")
        assert_leads_to("lost-lease", read_until(process, "leaderelection lost"))
        assert process.wait() != 0


PYTHON_WATCH = """
import sys
from kubernetes import client, config, watch
config.load_kube_config()
for event in watch.Watch().stream(client.CoreV1Api().list_namespaced_config_map, sys.argv[1]):
    print(event["type"], event["object"].metadata.name, flush=True)
"""


def test_unseen_delete_hides_a_delete_from_a_plain_watch(proxy, cluster, namespace):
    cluster.create(configmap("doomed", namespace))
    proxy.switch("unseen-delete")
    with started(sys.executable, "-c", PYTHON_WATCH, namespace, env=proxy.env) as watcher:
        read_until(watcher, "ADDED doomed")
        cluster.kubectl("delete", "configmap", "doomed", "-n", namespace)
        printed = watcher.stdout.read()
    assert "too old resource version" in printed and "DELETED" not in printed
    assert "unseen-delete " in call("kubefault", "profiles", "--for", printed).stdout


def test_unseen_delete_makes_a_real_informer_find_out_by_listing(proxy, cluster):
    cluster.create({"apiVersion": "v1", "kind": "Node", "metadata": {"name": "doomed"}})
    proxy.switch("unseen-delete")
    with controller(proxy, "--leader-elect=false", "--feature-gates=WatchListClient=false"):

        def lists():
            return len(records(proxy.journal, "request", verb="list", resource="nodes", status=200))

        until(lists, "the first list")
        cluster.kubectl("delete", "node", "doomed")
        until(lambda: lists() == 2, "the second list")
    assert records(proxy.journal, "fault", rule="unseen-delete")
