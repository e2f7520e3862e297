"""Trials that leave a mess, each of which must start from the baseline. Started by benches/sandbox.

The search runs this file again as its hooks: `look` before each trial, and `litter` after it. So the reset comes
straight after the mess is made, while the controllers are still at work on it.
"""

import base64
import json
import os
import re
import shlex
import ssl
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory

import httpx
import yaml

from harness.cluster import configmap
from harness.sandboxes import Object, custom, definition, documents, webhook
from harness.shell import ROOT, TARGET, call, isolate, started

HELD = ["example.test/held"]
# With fewer, the first trials' one-off allocations would pass for growth.
TRIALS_TO_JUDGE_GROWTH = 50


def resets(folder: Path, trials: int) -> str:
    """Runs the search in `folder`, which must be the working directory, and sums up what it showed."""
    Path("baseline.yaml").write_text(
        documents(definition("Kept"), custom("Kept", "kept"), deployment("kept", "default"))
    )
    hook = shlex.join([sys.executable, str(Path(__file__).resolve())])
    with started(
        *("kubefault", "explore", "-j", 1, "--sandbox", "--apply", "baseline.yaml", "-o", "found"),
        *("--seeds", trials, "--rule", "{match: {verb: get}, fault: {delay: 1ms}}"),
        *("--before", f"{hook} look", "--check", f"{hook} litter"),
        *("--", "kubectl", "get", "--raw", "/api/v1/namespaces/default"),
        env={"PYTHONPATH": str(ROOT / "tests/cluster")},
    ) as search:
        Path("pid").write_text(str(search.pid))
        output, _ = search.communicate()
    assert search.returncode == 0, output
    assert "starting another sandbox" not in output, output

    looks = [json.loads(line) for line in (folder / "looks.jsonl").read_text().splitlines()]
    in_a_row = [each for each in looks if each["sandbox"] == looks[-1]["sandbox"]][1:]
    assert len(in_a_row) >= trials, f"only {len(in_a_row)} trials followed a reset of one sandbox"
    summary = f"{len(in_a_row)} resets in a row, each back to the same {in_a_row[-1]['objects']} objects"
    if trials < TRIALS_TO_JUDGE_GROWTH:
        return summary
    tenth = len(in_a_row) // 10
    for measure in ("KiB", "descriptors"):
        early = median(each[measure] for each in in_a_row[tenth : 2 * tenth])
        late = median(each[measure] for each in in_a_row[-tenth:])
        summary += f"; {early:.0f} {measure} in the second tenth, {late:.0f} in the last"
        assert late <= early * 1.1, summary
    return summary


def look() -> None:
    """Fails unless the cluster, and the apiserver's caches, hold what they did when this sandbox was new."""
    with direct_client() as client, ThreadPoolExecutor(16) as pool:
        paths = collections(client)
        cached = objects(client, pool, [f"{path}?resourceVersion=0" for path in paths])
        stored = objects(client, pool, paths)
    sandbox = stored["/api/v1/namespaces /kube-system"]["metadata"]["uid"]
    first = Path(f"{sandbox}.json")
    if not first.exists():
        first.write_text(json.dumps({"paths": paths, "objects": stored}))
    baseline = json.loads(first.read_text())
    assert paths == baseline["paths"], f"discovery differs: {set(paths) ^ set(baseline['paths'])}"
    for view in (cached, stored):
        differing = [key for key in {*view, *baseline["objects"]} if view.get(key) != baseline["objects"].get(key)]
        assert not differing, f"not as in the baseline: {differing}"

    search = Path("/proc", Path("pid").read_text())
    memory = int(re.findall(r"VmRSS:\s*(\d+)", (search / "status").read_text())[0])
    record = {"sandbox": sandbox, "objects": len(stored), "KiB": memory, "descriptors": len(os.listdir(search / "fd"))}
    with open("looks.jsonl", "a") as looks:
        print(json.dumps(record), file=looks)


def litter() -> None:
    """Each create would be refused if the last trial's object, address, port or webhook were still there."""
    number = len(Path("looks.jsonl").read_text().splitlines())
    ports = [{"port": 80, "nodePort": 30080}]
    service = {"type": "NodePort", "clusterIP": "10.96.0.80", "ports": ports, "selector": {"app": "web"}}
    claim = {"accessModes": ["ReadWriteOnce"], "resources": {"requests": {"storage": "1Gi"}}}
    create(
        definition("Widget"),
        {"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": "mess"}},
        {"apiVersion": "v1", "kind": "Service", "metadata": {"name": "web"}, "spec": service},
        {"apiVersion": "v1", "kind": "PersistentVolumeClaim", "metadata": {"name": "data"}, "spec": claim},
        custom("Kept", "held", namespace="mess", finalizers=HELD),
        configmap("settings", "default"),
        deployment("web", "default"),
        deployment("web", "mess"),
    )
    kubectl("wait", "--for", "condition=Established", "crd/widgets.example.test", "--timeout", "3m")
    kubectl("apply", "--server-side", "-f", "-", input=documents(custom("Widget", "held", finalizers=HELD)))
    kubectl("delete", "widget/held", "--wait=false")
    if number % 2:
        kubectl("delete", "namespace/mess", "--wait=false")
    if number % 3 == 0:
        kubectl("label", "namespace/default", "touched=yes")
        kubectl("delete", "deployment/kept", "crd/kepts.example.test", "--wait=false")
    unserved = {"group": "unserved.test", "version": "v1", "groupPriorityMinimum": 1, "versionPriority": 1}
    unserved |= {"service": {"name": "web", "namespace": "default"}, "insecureSkipTLSVerify": True}
    api = {"apiVersion": "apiregistration.k8s.io/v1", "kind": "APIService", "metadata": {"name": "v1.unserved.test"}}
    create(api | {"spec": unserved}, webhook("refuse", "*", "*"))


def deployment(name: str, namespace: str) -> Object:
    template = {"metadata": {"labels": {"app": name}}, "spec": {"containers": [{"name": name, "image": name}]}}
    spec = {"replicas": 2, "selector": {"matchLabels": {"app": name}}, "template": template}
    metadata = {"name": name, "namespace": namespace}
    return {"apiVersion": "apps/v1", "kind": "Deployment", "metadata": metadata, "spec": spec}


def create(*made: Object) -> None:
    kubectl("create", "--validate=false", "-f", "-", input=documents(*made))


def kubectl(*words: str, input: str = "") -> None:
    call("kubectl", "--kubeconfig", os.environ["KUBEFAULT_DIRECT_KUBECONFIG"], *words, input=input)


def direct_client() -> httpx.Client:
    config = yaml.safe_load(Path(os.environ["KUBEFAULT_DIRECT_KUBECONFIG"]).read_text())
    cluster, user = config["clusters"][0]["cluster"], config["users"][0]["user"]
    tls = ssl.create_default_context(cadata=base64.b64decode(cluster["certificate-authority-data"]).decode())
    identity = Path("identity.pem")
    identity.write_bytes(base64.b64decode(user["client-certificate-data"]) + base64.b64decode(user["client-key-data"]))
    tls.load_cert_chain(identity)
    return httpx.Client(base_url=cluster["server"], verify=tls, timeout=120)


def collections(client: httpx.Client) -> list[str]:
    groups = client.get("/apis").json()["groups"]
    paths = []
    for version in ["/api/v1", *(f"/apis/{group['preferredVersion']['groupVersion']}" for group in groups)]:
        resources = client.get(version).raise_for_status().json()["resources"]
        paths += [f"{version}/{each['name']}" for each in resources if "watch" in each["verbs"]]
    return sorted(paths)


def objects(client: httpx.Client, pool: ThreadPoolExecutor, paths: list[str]) -> dict[str, Object]:
    """Everything but the apiserver's own lease. An object that is put back has a new resourceVersion."""
    found = {}
    for path, answer in zip(paths, pool.map(client.get, paths), strict=True):
        for item in answer.raise_for_status().json()["items"]:
            metadata = item["metadata"]
            del metadata["resourceVersion"]
            if "apiserver.kubernetes.io/identity" not in metadata.get("labels", {}):
                found[f"{path.split('?')[0]} {metadata.get('namespace', '')}/{metadata['name']}"] = item
    return found


if __name__ == "__main__":
    if sys.argv[1:] == ["look"]:
        look()
    elif sys.argv[1:] == ["litter"]:
        litter()
    else:
        os.environ["PATH"] = f"{TARGET}/release:{os.environ['PATH']}"
        with TemporaryDirectory() as home:
            isolate(Path(home))
            os.chdir(home)
            print(resets(Path(home), int(sys.argv[1]) if sys.argv[1:] else 200))
