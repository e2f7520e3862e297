"""A profile names resources as kubectl does."""

import json

import pytest

from harness.proxy import firings, run
from harness.shell import call, until

# English does not lead from the kind to this plural, so only discovery can.
NAMES = {"kind": "Mouse", "singular": "mouse", "plural": "mice", "shortNames": ["mz"]}
VERSION = {"name": "v1", "served": True, "storage": True, "schema": {"openAPIV3Schema": {"type": "object"}}}
CRD = {
    "apiVersion": "apiextensions.k8s.io/v1",
    "kind": "CustomResourceDefinition",
    "metadata": {"name": "mice.names.example.com"},
    "spec": {"group": "names.example.com", "scope": "Cluster", "names": NAMES, "versions": [VERSION]},
}
LIST_MICE = ["kubectl", "get", "--raw", "/apis/names.example.com/v1/mice"]


@pytest.fixture
def mice(cluster):
    cluster.create(CRD)
    until(lambda: "mice" in cluster.kubectl("api-resources", ok=False).stdout, "discovery to list the CRD")
    yield
    cluster.kubectl("delete", "crd/mice.names.example.com")


def test_every_name_that_kubectl_lists_matches_its_resource(folder, cluster, mice):
    listed = json.loads(cluster.kubectl("api-resources", "-o", "json").stdout)["resources"]
    resources = [resource for resource in listed if "list" in resource["verbs"]]
    assert len(resources) > 50
    rules, paths = [], []
    for resource in resources:
        plural, group = resource["name"], resource.get("group", "")
        names = [resource["kind"], resource["singularName"], f"{plural}.{group}", *resource.get("shortNames", [])]
        path = f"/apis/{group}/{resource['version']}/{plural}" if group else f"/api/v1/{plural}"
        paths.append(path)
        for name in names:
            matcher = {"resource": name, "path": path}
            rules.append({"name": f"{name} {path}", "match": matcher, "fault": {"delay": "0s"}})
    (folder / "names.json").write_text(json.dumps({"rules": rules}))
    call("kubefault", "check", "--strict", "names.json")

    fetch = 'curl -fsS --cacert "$KUBEFAULT_DIR/ca.crt" -H "Authorization: Bearer $TOKEN"'
    urls = " ".join(f'"$server{path}?limit=1"' for path in paths)
    script = f"""server=$(sed -n 's/.*server: //p' "$KUBECONFIG"); {fetch} {urls}"""
    run("-p", "names.json", "--journal", "j", "--", "sh", "-c", script, env={"TOKEN": cluster.token})
    assert {firing[1] for firing in firings(folder / "j")} == {rule["name"] for rule in rules}


def test_a_switch_resolves_short_names_too(proxy, mice):
    proxy.rule("{match: {resource: mz}, fault: {status: 403}}")
    assert "Forbidden" in proxy.call(*LIST_MICE, ok=False).stderr
    proxy.rule("{match: {not: {kind: Mouse}}, fault: {status: 403}}")
    proxy.call(*LIST_MICE)
