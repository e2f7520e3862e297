"""Each test finds a cluster in one usual way, and passes if a real apiserver answers."""

import asyncio
import os
import subprocess

import kubernetes_asyncio
import pytest
from kubernetes import client, config

config.load_kube_config()
asyncio.run(kubernetes_asyncio.config.load_kube_config())
AT_IMPORT = client.VersionApi(config.new_client_from_config("~/.kube/config"))


@pytest.fixture(autouse=True)
def asks_for_a_sandbox(request):
    if os.environ.get("BY_FIXTURE"):
        request.getfixturevalue("kubefault_sandbox")


def test_a_client_of_conftest(earliest):
    earliest.get_code()


def test_a_client_made_at_import():
    AT_IMPORT.get_code()


def test_the_default_that_was_loaded_at_import():
    client.VersionApi().get_code()


def test_the_asyncio_default_that_was_loaded_at_import():
    async def visit():
        async with kubernetes_asyncio.client.ApiClient() as api_client:
            await kubernetes_asyncio.client.VersionApi(api_client).get_code()

    asyncio.run(visit())


def test_the_home_folder():
    client.VersionApi(config.new_client_from_config("~/.kube/config")).get_code()


def test_a_child_process():
    subprocess.run(os.environ["WAYS"], shell=True, check=True)
