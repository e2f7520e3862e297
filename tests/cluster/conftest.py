"""Each worker has a cluster of its own, and KUBECONFIG points at nothing else."""

import os
import secrets
from collections.abc import Iterator
from pathlib import Path

import pytest

from harness.cluster import Cluster, running
from harness.proxy import MODES, Proxy, serving
from harness.shell import TARGET, call, isolate, need

# For the tests that run cargo or go, which must still find their toolchains and caches under another HOME.
os.environ.setdefault("GOCACHE", call("go", "env", "GOCACHE").stdout.strip())
os.environ.setdefault("CARGO_HOME", str(Path.home() / ".cargo"))
os.environ.setdefault("RUSTUP_HOME", str(Path.home() / ".rustup"))


def pytest_collection_modifyitems(items: list[pytest.Item]) -> None:
    """The tests that ask for more time go first, so that no worker begins one as the others finish."""

    def time_limit(item: pytest.Item) -> float:
        marker = item.get_closest_marker("timeout")
        return float(marker.args[0] if marker else item.config.getini("timeout"))

    items.sort(key=time_limit, reverse=True)


@pytest.fixture(scope="session", autouse=True)
def cluster(tmp_path_factory: pytest.TempPathFactory) -> Iterator[Cluster]:
    isolate(tmp_path_factory.mktemp("home"))
    os.environ["PATH"] = f"{TARGET}/debug:{os.environ['PATH']}"
    need("kubefault", "helm", "kube-controller-manager", "node")
    with running(tmp_path_factory.mktemp("cluster")) as cluster:
        os.environ["KUBECONFIG"] = str(cluster.kubeconfig)
        yield cluster


@pytest.fixture
def folder(tmp_path_factory: pytest.TempPathFactory, monkeypatch: pytest.MonkeyPatch) -> Path:
    """The working directory. Its path is short, as a Unix socket's must be."""
    path = tmp_path_factory.mktemp("t")
    monkeypatch.chdir(path)
    return path


@pytest.fixture
def namespace(cluster: Cluster) -> str:
    name = f"test-{secrets.token_hex(4)}"
    account = {"apiVersion": "v1", "kind": "ServiceAccount", "metadata": {"name": "default", "namespace": name}}
    cluster.create({"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": name}}, account)
    return name


@pytest.fixture
def proxy(folder: Path) -> Iterator[Proxy]:
    with serving(folder) as proxy:
        yield proxy


@pytest.fixture(params=MODES)
def either(folder: Path, request: pytest.FixtureRequest) -> Iterator[Proxy]:
    """A proxy in each mode."""
    with serving(folder, "--mode", request.param) as proxy:
        yield proxy
