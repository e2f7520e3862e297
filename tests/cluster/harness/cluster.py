"""A real etcd and kube-apiserver on loopback, with a stand-in kubelet that serves the pod default/box.

It needs no images and no root. Nothing schedules or runs pods.
"""

import json
import secrets
import ssl
import sys
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Any

import httpx
import yaml

from harness import pki
from harness.shell import Done, call, free_port, listens, need, started, until

PODS = "/api/v1/namespaces/default/pods"


class Cluster:
    def __init__(self, home: Path) -> None:
        self.home = home
        self.port, self.kubelet_port = free_port(), free_port()
        self.server = f"https://127.0.0.1:{self.port}"
        self.etcd = f"http://127.0.0.1:{free_port()}"
        self.ca = pki.issue(home / "ca", "/CN=kubernetes", pki.CA, None, "rsa")
        self.serving = pki.issue(home / "server", "/CN=kube-apiserver", pki.SERVER, self.ca, "rsa")
        self.admin = pki.issue(home / "admin", pki.ADMIN, pki.CLIENT, self.ca, "rsa")
        self.token = secrets.token_hex(16)
        self.kubeconfig = self.write_kubeconfig(home / "kubeconfig")

    def config(self, cluster: dict[str, Any] | None = None, user: dict[str, Any] | None = None) -> dict[str, Any]:
        """A kubeconfig shaped like kind's. `cluster` amends its fields, where None removes one; `user` replaces."""
        fields = {"server": self.server, "certificate-authority-data": pki.encoded(self.ca.cert)} | (cluster or {})
        return {
            "apiVersion": "v1",
            "kind": "Config",
            "current-context": "real",
            "clusters": [{"name": "real", "cluster": {k: v for k, v in fields.items() if v is not None}}],
            "contexts": [{"name": "real", "context": {"cluster": "real", "user": "admin"}}],
            "users": [{"name": "admin", "user": self.admin.inline() if user is None else user}],
        }

    def write_kubeconfig(
        self, path: Path, cluster: dict[str, Any] | None = None, user: dict[str, Any] | None = None
    ) -> Path:
        path.write_text(yaml.safe_dump(self.config(cluster, user)))
        return path

    def kubectl(self, *words: object, **options: Any) -> Done:
        """kubectl, not through any proxy."""
        return call("kubectl", "--kubeconfig", self.kubeconfig, *words, **options)

    def is_ready(self) -> bool:
        """This is asked many times a second, and kubectl would take the processor from the apiserver."""
        if not listens(self.port):
            return False
        trust = ssl.create_default_context(cafile=self.ca.cert)
        try:
            return httpx.get(f"{self.server}/readyz", verify=trust, trust_env=False).is_success
        except httpx.TransportError:
            return False

    def create(self, *objects: dict[str, Any]) -> None:
        self.kubectl("create", "-f", "-", input=json.dumps({"apiVersion": "v1", "kind": "List", "items": objects}))

    def wait_until_established(self, *definition: object) -> None:
        """`kubectl wait` fails at once on a CRD that has no conditions yet."""
        status = 'jsonpath={.status.conditions[?(@.type=="Established")].status}'
        until(lambda: self.kubectl("get", *definition, "-o", status, ok=False).stdout == "True", f"{definition}")

    def add_node(self, name: str, pod: str, kubelet_port: int) -> None:
        """A Node with one running pod. The apiserver dials the port in the Node's status."""
        status = {
            "addresses": [{"type": "InternalIP", "address": "127.0.0.1"}],
            "daemonEndpoints": {"kubeletEndpoint": {"Port": kubelet_port}},
        }
        self.create({"apiVersion": "v1", "kind": "Node", "metadata": {"name": name}, "status": status})
        self.kubectl("run", pod, "--image", "box", "--overrides", json.dumps({"spec": {"nodeName": name}}))
        self.kubectl("patch", "pod", pod, "--subresource", "status", "-p", '{"status":{"phase":"Running"}}')

    def commands(self) -> dict[str, list[object]]:
        etcd, tokens = self.etcd, self.home / "tokens.csv"
        tokens.write_text(f"{self.token},token-user,1,system:masters\n")
        return {
            "etcd": [
                *("etcd", f"--data-dir={self.home}/etcd"),
                *(f"--listen-client-urls={etcd}", f"--advertise-client-urls={etcd}", "--unsafe-no-fsync"),
                f"--listen-peer-urls=http://127.0.0.1:{free_port()}",
            ],
            "apiserver": [
                *("kube-apiserver", f"--etcd-servers={etcd}", "--authorization-mode=RBAC"),
                *("--bind-address=127.0.0.1", "--advertise-address=127.0.0.1", f"--secure-port={self.port}"),
                *("--endpoint-reconciler-type=none", "--service-cluster-ip-range=10.96.0.0/24"),
                *(f"--tls-cert-file={self.serving.cert}", f"--tls-private-key-file={self.serving.key}"),
                *(f"--client-ca-file={self.ca.cert}", f"--token-auth-file={tokens}"),
                f"--service-account-key-file={self.serving.key}",
                f"--service-account-signing-key-file={self.serving.key}",
                "--service-account-issuer=https://kubernetes.default.svc",
                *(f"--kubelet-client-certificate={self.admin.cert}", f"--kubelet-client-key={self.admin.key}"),
                "--kubelet-preferred-address-types=InternalIP",
            ],
            "kubelet": [
                *(sys.executable, Path(__file__).with_name("kubelet.py"), self.kubelet_port),
                *(self.serving.cert, self.serving.key, self.ca.cert),
            ],
        }


@contextmanager
def running(home: Path) -> Iterator[Cluster]:
    need("etcd", "kube-apiserver", "kubectl", "openssl")
    cluster = Cluster(home)

    def wait_for(*words: str) -> None:
        what = f"kubectl {' '.join(words)}; see the logs in {home}"
        until(lambda: cluster.kubectl(*words, ok=False).returncode == 0, what)

    with ExitStack() as stack:
        for name, command in cluster.commands().items():
            log = stack.enter_context((home / f"{name}.log").open("w"))
            stack.callback(stack.enter_context(started(*command, stdout=log)).kill)
        until(cluster.is_ready, f"the apiserver; see the logs in {home}")
        wait_for("create", "serviceaccount", "default")
        cluster.add_node("node-1", "box", cluster.kubelet_port)
        wait_for("exec", "box", "--", "true")
        yield cluster


def configmap(name: str, namespace: str, **data: str) -> dict[str, Any]:
    return {"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": name, "namespace": namespace}, "data": data}
