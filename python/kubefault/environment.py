"""Points this process, and those that it starts, at a kubeconfig."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager

import pytest

from kubefault import clients
from kubefault.proxy import Proxy
from kubefault.sandboxes import Sandbox


@contextmanager
def sealed(cluster: Sandbox) -> Iterator[None]:
    """No usual way of finding a cluster leads anywhere but to this one, and nor does a client that exists already."""
    with _exported(cluster.env), clients.defaults_kept(), clients.existing_redirected():
        clients.replace_defaults()
        yield


@contextmanager
def proxied(proxy: Proxy) -> Iterator[None]:
    """Clients that are made from now on go through this proxy."""
    # The rest of a seal holds already, and the tests may since have chosen their own HOME.
    own = {name: value for name, value in proxy.env.items() if value.startswith(str(proxy.directory))}
    with _exported(own), clients.defaults_kept():
        # Elsewhere, the default may be a context that the tests chose over the one that the proxy leads to.
        if proxy._seal:
            clients.replace_defaults()
        yield


@contextmanager
def _exported(variables: Mapping[str, str]) -> Iterator[None]:
    """An empty variable is removed."""
    try:
        with pytest.MonkeyPatch.context() as patch:
            for name, value in variables.items():
                if value:
                    patch.setenv(name, value)
                else:
                    patch.delenv(name, raising=False)
            clients.remind_of_path()
            yield
    finally:
        # This also corrects a client that was first imported inside the block.
        clients.remind_of_path()
