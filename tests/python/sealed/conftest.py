"""This is imported before any test module, and configures a client as it is."""

import pytest
from kubernetes import client, config

config.load_kube_config()
EARLIEST = client.VersionApi()


@pytest.fixture
def earliest() -> client.VersionApi:
    return EARLIEST
