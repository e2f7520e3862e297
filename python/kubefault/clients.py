"""Corrects what the official client remembers, since it reads its kubeconfig only once."""

import asyncio
import gc
import inspect
import os
import sys
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager, suppress
from importlib import import_module
from typing import Any

PACKAGES = ["kubernetes", "kubernetes.aio", "kubernetes_asyncio"]
REMEMBERED_PATH = "KUBE_CONFIG_DEFAULT_LOCATION"


def remind_of_path() -> None:
    """Each package reads KUBECONFIG when it is imported."""
    path = os.environ.get("KUBECONFIG", os.path.expanduser("~/.kube/config"))
    for package in PACKAGES:
        for name in (f"{package}.config", f"{package}.config.kube_config"):
            if module := sys.modules.get(name):
                setattr(module, REMEMBERED_PATH, path)


@contextmanager
def defaults_kept() -> Iterator[None]:
    """`load_kube_config` sets the default of every later client, which must not outlive the cluster that it names."""
    before = {package: _client(package).Configuration._default for package in _imported()}
    try:
        yield
    finally:
        for package in _imported():
            _client(package).Configuration.set_default(before.get(package))


def replace_defaults() -> None:
    """Makes `CoreV1Api()` lead where KUBECONFIG does."""
    for package in _imported():
        _client(package).Configuration.set_default(_load(package))


@contextmanager
def existing_redirected() -> Iterator[None]:
    """Turns every client that exists, such as one that a module made as it was imported, to what KUBECONFIG names."""
    with ExitStack() as stack:
        for package in _imported():
            client = _client(package)
            wanted = _load(package)
            found = [
                each for each in gc.get_objects() if issubclass(type(each), client.ApiClient | client.Configuration)
            ]
            for each in found:
                if isinstance(each, client.ApiClient):
                    stack.enter_context(_reconnected(each, wanted))
            for each in found:
                if isinstance(each, client.Configuration) and each.host != wanted.host:
                    stack.enter_context(_reconfigured(each, wanted))
        yield


@contextmanager
def _reconfigured(configuration: Any, wanted: Any) -> Iterator[None]:
    """It is changed in place, since clients, and dynamic clients around them, hold on to it."""
    before = configuration.__dict__
    configuration.__dict__ = dict(wanted.__dict__)
    try:
        yield
    finally:
        configuration.__dict__ = before


@contextmanager
def _reconnected(api_client: Any, wanted: Any) -> Iterator[None]:
    """A client's pool of connections has the old cluster's certificates."""
    before = getattr(api_client, "rest_client", None)
    if before is None or api_client.configuration.host == wanted.host:
        yield
        return
    # kubernetes_asyncio makes a pool only inside an event loop. With its old one, it fails to verify the sandbox.
    with suppress(RuntimeError):
        api_client.rest_client = type(before)(wanted)
    try:
        yield
    finally:
        api_client.rest_client = before


def _load(package: str) -> Any:
    configuration = _client(package).Configuration()
    load = import_module(f"{package}.config").load_kube_config
    loading = load(os.environ["KUBECONFIG"], client_configuration=configuration, persist_config=False)
    if inspect.iscoroutine(loading):
        # This thread may have an event loop of the tests' own.
        with ThreadPoolExecutor(1) as thread:
            thread.submit(asyncio.run, loading).result()
    return configuration


def _imported() -> list[str]:
    return [package for package in PACKAGES if f"{package}.client.configuration" in sys.modules]


def _client(package: str) -> Any:
    return import_module(f"{package}.client")
