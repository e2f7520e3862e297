"""If kubectl accepts a kubeconfig, so do we."""

import json
import shutil
import sys
from contextlib import ExitStack

import pytest
import yaml

from harness import middleboxes, pki
from harness.middleboxes import CREDENTIALS
from harness.proxy import MODES, SPDY, run
from harness.shell import call, free_port, read_until, started

SCRIPT = """set -e
kubectl auth whoami -o jsonpath={..username}
kubectl exec box -- echo
kubectl config view --minify -o jsonpath={..namespace}"""
NO_CA = {"certificate-authority-data": None}
SHAPES = {}


def shape(function):
    SHAPES[function.__name__] = function
    return function


class Workshop:
    """Makes one shape. A shape returns its kubeconfig, or writes the files itself."""

    def __init__(self, cluster, folder, stack):
        self.cluster, self.folder, self.stack, self.config = cluster, folder, stack, cluster.config
        self.path = folder / "kube" / "config"
        self.path.parent.mkdir()
        self.env = {"KUBECONFIG": str(self.path)}
        self.token = {"token": cluster.token}

    def client(self, key="sec1", extensions=pki.CLIENT, by=None):
        return pki.issue(
            self.path.with_name("client"), "/O=system:masters/CN=shaped", extensions, by or self.cluster.ca, key
        )

    def listen(self, handler, pair=None):
        return self.stack.enter_context(middleboxes.listening(handler, pair))

    def plugin(self, status, **fields):
        """It fails unless what it is told of the cluster is true."""
        script = self.path.with_name("plugin")
        script.write_text(f"""#!{sys.executable}
import json, os, sys
info = json.loads(os.environ["KUBERNETES_EXEC_INFO"])
assert (sys.argv[1:], os.environ["WHO"]) == (["a b", "no"], "me")
if {fields.get("provideClusterInfo", False)}:
    told = info["spec"]["cluster"]
    assert told["server"] == "{self.cluster.server}" and told["config"] == {{"audience": "x"}}, told
    assert told["certificate-authority-data"] == "{pki.encoded(self.cluster.ca.cert)}"
print(json.dumps({{"kind": "ExecCredential", "apiVersion": info["apiVersion"], "status": {status!r}}}))
""")
        script.chmod(0o755)
        plugin = {"apiVersion": "client.authentication.k8s.io/v1", "interactiveMode": "Never", "command": "./plugin"}
        extension = {"name": "client.authentication.k8s.io/exec", "extension": {"audience": "x"}}
        plugin |= {"args": ["a b", "no"], "env": [{"name": "WHO", "value": "me"}], **fields}
        return self.config({"extensions": [extension]}, {"exec": plugin})

    def behind(self, proxy_url):
        """A server that only the proxy can reach."""
        return self.config({"server": "https://cluster.invalid:6443", "proxy-url": proxy_url})


@shape
def kind(w):
    config = w.config()
    config["contexts"][0]["context"]["namespace"] = "default"
    return config


@shape
def k3s(w):
    middle = pki.issue(w.folder / "middle", "/CN=k3s-client-ca", pki.CA, w.cluster.ca)
    client = w.client("sec1", by=middle)
    client.cert.write_text(client.cert.read_text() + middle.cert.read_text())
    return w.config(user=client.inline())


@shape
def minikube(w):
    client, extensions = (
        w.client("rsa"),
        [{"name": "info", "extension": {"last-update": "Mon, 01 Jan", "version": "v1"}}],
    )
    fields = NO_CA | {"certificate-authority": str(w.cluster.ca.cert), "extensions": extensions}
    return w.config(fields, {"client-certificate": str(client.cert), "client-key": str(client.key)})


@shape
def microk8s(w):
    client = w.client("pkcs8", extensions="")
    assert "Version: 1 " in call("openssl", "x509", "-text", "-in", client.cert).stdout
    return w.config(user=client.inline())


@shape
def p521(w):
    return w.config(user=w.client("p521").inline())


@shape
def ed25519(w):
    return w.config(user=w.client("ed25519").inline())


@shape
def leaf_as_ca(w):
    return w.config({"certificate-authority-data": pki.encoded(w.cluster.serving.cert)})


@shape
def ca_as_leaf(w):
    pair = pki.issue(w.folder / "self", "/CN=self", f"{pki.CA}\n{pki.SERVER}", None, "p521")
    server = f"https://127.0.0.1:{w.listen(middleboxes.gateway(w.cluster), pair)}"
    return w.config({"server": server, "certificate-authority-data": pki.encoded(pair.cert)}, w.token)


@shape
def insecure(w):
    return w.config(NO_CA | {"insecure-skip-tls-verify": True})


@shape
def tls_server_name(w):
    pair = pki.issue(w.folder / "named", "/CN=named", "subjectAltName=DNS:only.invalid", w.cluster.ca)
    server = f"https://127.0.0.1:{w.listen(middleboxes.gateway(w.cluster), pair)}"
    return w.config({"server": server, "tls-server-name": "only.invalid"}, w.token)


@shape
def rancher(w):
    port = w.listen(middleboxes.gateway(w.cluster, "/k8s/clusters/c-1"), w.cluster.serving)
    return w.config({"server": f"https://localhost:{port}/k8s/clusters/c-1"}, w.token)


@shape
def http_proxy(w):
    return w.behind(f"http://{CREDENTIALS}@127.0.0.1:{w.listen(middleboxes.connect_proxy(w.cluster))}")


@shape
def https_proxy(w):
    return w.behind(
        f"https://{CREDENTIALS}@127.0.0.1:{w.listen(middleboxes.connect_proxy(w.cluster), w.cluster.serving)}"
    )


@shape
def socks5_proxy(w):
    return w.behind(f"socks5://{CREDENTIALS}@127.0.0.1:{w.listen(middleboxes.socks_proxy(w.cluster))}")


@shape
def proxy_in_environment(w):
    w.env["HTTPS_PROXY"] = f"http://{CREDENTIALS}@127.0.0.1:{w.listen(middleboxes.connect_proxy(w.cluster))}"
    return w.behind(None)


@shape
def plain_http(w):
    port = free_port()
    words = ["kubectl", "proxy", "--port", port, "--reject-paths", "^$", "--kubeconfig", w.cluster.kubeconfig]
    read_until(w.stack.enter_context(started(*words)), "Starting")
    return w.config(NO_CA | {"server": f"http://127.0.0.1:{port}"}, {"token": "never sent"})


@shape
def token_file(w):
    w.path.with_name("token").write_text(w.cluster.token + "\n")
    return w.config(user={"tokenFile": "token"})


@shape
def impersonation(w):
    return w.config(user=w.token | {"as": "someone", "as-groups": ["system:masters"]})


@shape
def plugin_token(w):
    return w.plugin(w.token, apiVersion="client.authentication.k8s.io/v1beta1")


@shape
def plugin_certificate(w):
    client = w.client()
    return w.plugin({"clientCertificateData": client.cert.read_text(), "clientKeyData": client.key.read_text()})


@shape
def plugin_cluster_info(w):
    return w.plugin(w.token, provideClusterInfo=True)


@shape
def relative_paths(w):
    w.client()
    shutil.copy(w.cluster.ca.cert, w.folder)
    w.env["KUBECONFIG"] = "kube/config"
    user = {"client-certificate": "client.crt", "client-key": "./client.key"}
    return w.config(NO_CA | {"certificate-authority": "../ca.crt"}, user)


@shape
def several_files(w):
    whole, decoy = w.config(), w.config({"server": "https://127.0.0.1:1"}, w.token)
    (w.folder / "empty").touch()
    (w.folder / "last").write_text(yaml.safe_dump(decoy | {"current-context": "decoy"}))
    w.env["KUBECONFIG"] = f"{w.folder}/absent::{w.folder}/empty:{w.path}:{w.folder}/last"
    return {key: whole[key] for key in ("current-context", "clusters")}


@shape
def nulls(w):
    config = w.config({"proxy-url": "", "certificate-authority": ""}, w.token | {"exec": None, "client-key": None})
    config["contexts"][0]["context"]["namespace"] = None
    return config | {"preferences": None, "extensions": None}


@shape
def as_json(w):
    w.path.write_text(json.dumps(w.config(), indent="\t"))


@shape
def bom_and_crlf(w):
    w.path.write_text(yaml.safe_dump(w.config()), encoding="utf-8-sig", newline="\r\n")


@shape
def utf16(w):
    w.path.write_text(yaml.safe_dump(w.config()), encoding="utf-16")


@pytest.mark.parametrize("name", SHAPES)
def test_shape(name, cluster, folder):
    with ExitStack() as stack:
        workshop = Workshop(cluster, folder, stack)
        if config := SHAPES[name](workshop):
            workshop.path.write_text(yaml.safe_dump(config))
        before = workshop.path.read_bytes()
        direct = call("sh", "-c", SCRIPT, env=workshop.env).stdout
        unfaulted = f"KUBECONFIG=$KUBEFAULT_DIRECT_KUBECONFIG; {SCRIPT}"
        for words in [*(["--mode", mode, "--", "sh", "-c", SCRIPT] for mode in MODES), ["--", "sh", "-c", unfaulted]]:
            done = run(*words, env=workshop.env | (SPDY if "passthrough" not in words else {}))
            assert (done.returncode, done.stdout) == (0, direct), (words, done.stderr)
        assert workshop.path.read_bytes() == before


def test_a_missing_plugin_keeps_its_install_hint(cluster, folder):
    plugin = {"apiVersion": "client.authentication.k8s.io/v1", "interactiveMode": "Never", "command": "absent"}
    config = cluster.write_kubeconfig(folder / "config", user={"exec": plugin | {"installHint": "-get it here"}})
    assert "-get it here" in run("--kubeconfig", config, "--", "kubectl", "get", "pods").stderr


def test_rules_see_the_path_without_its_prefix(cluster, folder):
    with ExitStack() as stack:
        workshop = Workshop(cluster, folder, stack)
        workshop.path.write_text(yaml.safe_dump(rancher(workshop)))
        rule = "{match: {resource: pods, path: '/api/*'}, fault: {status: 500}}"
        assert "etcdserver" in run("--rule", rule, "--", "kubectl", "get", "pods", env=workshop.env).stderr


def test_a_raw_path_that_has_the_prefix_gets_it_only_once(cluster, folder):
    with ExitStack() as stack:
        workshop = Workshop(cluster, folder, stack)
        workshop.path.write_text(yaml.safe_dump(rancher(workshop)))
        done = run("--", "kubectl", "get", "--raw", "/k8s/clusters/c-1/api/v1/pods", env=workshop.env)
        assert '"kind":"PodList"' in done.stdout


@pytest.mark.parametrize(
    ("fields", "flags", "cause"),
    [
        ({"insecure-skip-tls-verify": True}, [], "insecure-skip-tls-verify are both given"),
        ({"certificate-authority": "x"}, [], "are both given; keep one"),
        ({"certificate-authority-data": "%%"}, [], "is not base64"),
        (NO_CA, [], "signed by an unknown authority"),
        ({"tls-server-name": "other.invalid"}, [], 'not valid for name "other.invalid"'),
        ({"proxy-url": "ftp://user:secret@x"}, [], "the scheme `ftp` is not supported"),
        ({"proxy-url": "http://user:secret@127.0.0.1:1"}, [], "through the proxy http://127.0.0.1:1: "),
        ({"proxy-url": "http://user:secret@127.0.0.1:1"}, ["--listen", "0.0.0.0:0"], "listen on a loopback address"),
        ({}, ["--context", "reel"], "did you mean `real`?"),
    ],
)
def test_what_cannot_work_names_its_cause_in_one_line(cluster, folder, fields, flags, cause):
    done = run("--kubeconfig", cluster.write_kubeconfig(folder / "config", fields), *flags, "--", "true")
    assert (
        (done.returncode, done.stderr.count("\n")) == (125, 1) and cause in done.stderr and "secret" not in done.stderr
    )
