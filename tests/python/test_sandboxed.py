"""KUBECONFIG names another cluster, which the official client notes as it is imported."""

import pytest
from kubernetes import client, config

config.load_kube_config()
AT_IMPORT = client.CoreV1Api()


def core():
    return client.CoreV1Api(config.new_client_from_config())


def config_maps():
    return {each.metadata.name for each in core().list_namespaced_config_map("default").items}


@pytest.mark.parametrize("turn", range(2))
def test_each_test_starts_from_the_baseline(kubefault_sandbox, turn):
    assert config_maps() == {"applied", "kube-root-ca.crt"}
    core().create_namespaced_config_map("default", {"metadata": {"name": "left", "finalizers": ["example.com/f"]}})


def test_the_proxy_is_in_front_of_it_whatever_the_order(kubefault, kubefault_sandbox):
    kubefault.switch({"times": 1, "match": {"resource": "configmaps"}, "fault": {"status": 500}})
    with pytest.raises(client.ApiException, match="etcdserver"):
        config_maps()
    assert config_maps() == {"applied", "kube-root-ca.crt"}


def test_a_client_with_the_default_configuration_meets_the_faults(kubefault_sandbox, kubefault):
    kubefault.switch({"times": 1, "match": {"resource": "configmaps"}, "fault": {"status": 500}})
    with pytest.raises(client.ApiException, match="etcdserver"):
        client.CoreV1Api().list_namespaced_config_map("default")


def test_other_tests_keep_their_own_cluster():
    for api in [core(), client.CoreV1Api(), AT_IMPORT]:
        assert api.read_namespaced_pod("box", "default")
