"""Visits a cluster in each usual way, or in those named. The table in docs/sandbox.md lists them."""

import os
import subprocess
import sys
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from functools import partial

LOOK = ["get", "--raw", "/version"]


def visit(*words: str) -> bool:
    return subprocess.run(words, stdin=subprocess.DEVNULL, capture_output=True).returncode == 0


def by_kubeconfig_in(variable: str) -> bool:
    """As Terraform and Ansible do, which ignore KUBECONFIG."""
    return visit("kubectl", *LOOK, "--kubeconfig", os.environ[variable])


def by_server_in(variable: str) -> bool:
    server = os.environ.get(variable)
    return not server or visit("kubectl", *LOOK, "--server", server)


def as_a_pod() -> bool:
    host = os.environ.get("KUBERNETES_SERVICE_HOST")
    return not host or visit("kubectl", *LOOK, "--server", f"http://{host}:{os.environ['KUBERNETES_SERVICE_PORT']}")


KUBECONFIG_VARIABLES = ["KUBE_CONFIG_PATH", "KUBE_CONFIG_PATHS", "K8S_AUTH_KUBECONFIG"]
SERVER_VARIABLES = ["KUBE_HOST", "K8S_AUTH_HOST", "KUBERNETES_MASTER", "KUBE_RS_DEBUG_OVERRIDE_URL"]

# Each says whether it found a real apiserver, or nothing at all.
WAYS: dict[str, Callable[[], bool]] = {
    "KUBECONFIG": partial(visit, "kubectl", *LOOK),
    "home": partial(visit, "env", "-u", "KUBECONFIG", "kubectl", *LOOK),
    "kuberc": partial(visit, "kubectl", "version"),
    "helm": partial(visit, "helm", "list"),
    "pod": as_a_pod,
    **{variable: partial(by_kubeconfig_in, variable) for variable in KUBECONFIG_VARIABLES},
    **{variable: partial(by_server_in, variable) for variable in SERVER_VARIABLES},
}

if __name__ == "__main__":
    names = sys.argv[1:] or list(WAYS)
    with ThreadPoolExecutor() as threads:
        found = threads.map(lambda name: WAYS[name](), names)
    failed = [name for name, passed in zip(names, found, strict=True) if not passed]
    sys.exit(f"no apiserver answered by way of: {failed}" if failed else 0)
