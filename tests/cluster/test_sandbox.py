"""The sandbox: what works in it, what it says about bad input, and that it leaves nothing behind."""

import json
import os
import shlex
import shutil
import signal
import sys
from pathlib import Path

import pytest

from harness.cluster import configmap
from harness.proxy import run, serving
from harness.sandboxes import custom, definition, documents, processes_in, webhook
from harness.shell import ROOT, call, free_port, read_until, started, until

PROGRAMS = ["etcd", "kube-apiserver", "kube-controller-manager"]

WORKLOADS = """
apiVersion: apps/v1
kind: StatefulSet
metadata: {name: db}
spec:
  replicas: 2
  selector: {matchLabels: {app: db}}
  template:
    metadata: {labels: {app: db}}
    spec: {initContainers: [{name: init, image: db}], containers: [{name: db, image: db}]}
  volumeClaimTemplates:
    - metadata: {name: data}
      spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}
---
apiVersion: apps/v1
kind: DaemonSet
metadata: {name: agent}
spec:
  selector: {matchLabels: {app: agent}}
  template: {metadata: {labels: {app: agent}}, spec: {containers: [{name: agent, image: agent}]}}
---
apiVersion: v1
kind: Service
metadata: {name: db}
spec: {type: LoadBalancer, selector: {app: db}, ports: [{port: 443}]}
---
apiVersion: batch/v1
kind: Job
metadata: {name: migrate, annotations: {helm.sh/hook: post-install}}
spec: {template: {spec: {restartPolicy: Never, containers: [{name: migrate, image: db}]}}}
"""

DOOMED = """
apiVersion: batch/v1
kind: Job
metadata: {name: doomed}
spec:
  backoffLimit: 0
  template:
    metadata: {annotations: {kubefault/pod: fail}}
    spec: {restartPolicy: Never, containers: [{name: doomed, image: db}]}
"""

LOOPING = DOOMED.replace("doomed", "looping").replace("Never", "OnFailure").replace("Limit: 0", "Limit: 6")

STORAGE = """
apiVersion: storage.k8s.io/v1
kind: StorageClass
metadata: {name: local}
provisioner: kubernetes.io/no-provisioner
volumeBindingMode: WaitForFirstConsumer
---
apiVersion: storage.k8s.io/v1
kind: StorageClass
metadata: {name: cloud}
provisioner: kubernetes.io/aws-ebs
volumeBindingMode: WaitForFirstConsumer
---
apiVersion: storage.k8s.io/v1
kind: VolumeAttributesClass
metadata: {name: fast}
driverName: simulator.kubefault
parameters: {iops: "1"}
---
apiVersion: v1
kind: PersistentVolumeClaimList
items:
  - metadata: {name: local}
    spec: {storageClassName: local, accessModes: &once [ReadWriteOnce], resources: &size {requests: {storage: 1Gi}}}
  - metadata: {name: cloud}
    spec: {storageClassName: cloud, accessModes: *once, resources: *size}
  - metadata: {name: fast}
    spec: {volumeAttributesClassName: fast, accessModes: *once, resources: *size}
  - metadata: {name: classless}
    spec: {storageClassName: absent, accessModes: *once, resources: *size}
---
apiVersion: v1
kind: PersistentVolumeList
items:
  - metadata: {name: disk}
    spec: {storageClassName: local, accessModes: [ReadWriteOnce], capacity: {storage: 2Gi}, hostPath: {path: /a}}
  - metadata: {name: small}
    spec: {storageClassName: standard, accessModes: [ReadWriteOnce], capacity: {storage: 1Mi}, hostPath: {path: /b}}
---
apiVersion: v1
kind: Pod
metadata: {name: user}
spec:
  containers: [{name: user, image: user}]
  volumes: [{name: a, persistentVolumeClaim: {claimName: local}}, {name: b, persistentVolumeClaim: {claimName: cloud}}]
"""

# It serves where controller-runtime would look for its certificate, converts any object, and denies any write.
WEBHOOK_SERVER = """
import json, os, ssl, subprocess, sys, tempfile, threading
from http.server import BaseHTTPRequestHandler, HTTPServer

class Deny(BaseHTTPRequestHandler):
    def do_POST(self):
        review = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        status = {"message": f"seen at {self.path}"}
        review["response"] = {"uid": review["request"]["uid"], "allowed": False, "status": status}
        if wanted := review["request"].get("desiredAPIVersion"):
            converted = [each | {"apiVersion": wanted} for each in review["request"]["objects"]]
            review["response"] |= {"convertedObjects": converted, "result": {"status": "Success"}}
        body = json.dumps(review).encode()
        self.send_response(200)
        self.send_header("Content-Length", len(body))
        self.send_header("Content-Type", "application/json")
        self.end_headers()
        self.wfile.write(body)

certificates = f"{tempfile.gettempdir()}/k8s-webhook-server/serving-certs"
tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
tls.load_cert_chain(f"{certificates}/tls.crt", f"{certificates}/tls.key")
server = HTTPServer(("127.0.0.1", int(os.environ["KUBEFAULT_WEBHOOK_PORT"])), Deny)
server.socket = tls.wrap_socket(server.socket, server_side=True)
threading.Thread(target=server.serve_forever, daemon=True).start()
sys.exit(subprocess.call(sys.argv[1:]))
"""


@pytest.fixture
def scratch(folder, monkeypatch):
    """TMPDIR. After each test it is empty, and no process works in it."""
    path = folder / "tmp"
    path.mkdir()
    monkeypatch.setenv("TMPDIR", str(path))
    yield path
    assert processes_in(path) == {} and os.listdir(path) == []


def assets(folder, **scripts):
    """A folder of the real programs, but for those given a script or None. A script finds the real one as $real."""
    (folder / "assets").mkdir(exist_ok=True)
    for name in PROGRAMS:
        path, script = folder / "assets" / name, scripts.get(name.removeprefix("kube-").replace("-", "_"), "")
        path.unlink(missing_ok=True)
        if script is not None:
            path.write_text(f'#!/bin/sh\nreal={shlex.quote(shutil.which(name))}\n{script}\nexec "$real" "$@"\n')
            path.chmod(0o755)
    return ["--assets", folder / "assets"]


def refusal(*words):
    done = run("--sandbox", *words, "--", "echo", "the command ran")
    assert (done.returncode, done.stdout) == (125, ""), done.stderr
    return done.stderr


def test_workloads_complete_with_no_kubelet(folder, scratch):
    shutil.copytree(ROOT / "examples/chart", "chart")
    Path("chart/templates/workloads.yaml").write_text(WORKLOADS)
    with serving(folder, "--sandbox") as proxy:

        def kubectl(line, **options):
            return proxy.call("kubectl", *line.split(), **options)

        def addresses():
            return kubectl("get pods -l app=db -o jsonpath={.items[*].status.podIP}").stdout.split()

        kubectl("create namespace passing")
        kubectl("wait -n passing --for create serviceaccount/default --timeout 3m")
        kubectl("run -n passing box --image box")
        kubectl("delete namespace passing --wait=false")
        proxy.call("helm", "install", "app", "chart", "--wait", "--timeout", "3m")
        assert kubectl("get job migrate -o jsonpath={.status.succeeded}").stdout == "1"
        assert kubectl("get pvc -o jsonpath={.items[*].status.phase}").stdout == "Bound Bound"
        assert kubectl("get service db -o jsonpath={.status.loadBalancer.ingress[0].ip}").stdout.startswith("198.19.")

        before = addresses()
        kubectl("set image statefulset/db db=newer")
        kubectl("rollout status statefulset/db")
        assert addresses() == before and len(set(before)) == 2

        kubectl("create -f -", input=DOOMED)
        kubectl("wait --for condition=Failed job/doomed --timeout 3m")
        kubectl("annotate pod db-0 kubefault/pod=unready")
        kubectl("wait --for condition=Ready=false pod/db-0 --timeout 3m")
        for line in ("logs db-1", "exec db-1 -- true"):
            assert "only simulates pods" in kubectl(line, ok=False).stderr
        kubectl("create -f -", input=documents(webhook("db", "", "limitranges")))
        limit = documents({"apiVersion": "v1", "kind": "LimitRange", "metadata": {"generateName": "a"}})
        until(lambda: "nothing answers behind a Service" in kubectl("create -f -", input=limit, ok=False).stderr, "it")

        proxy.call("helm", "uninstall", "app", "--wait", "--cascade", "foreground")
        kubectl("delete pvc --all")
        until(lambda: kubectl("get pv -o name").stdout == "", "the volumes to be deleted")
        kubectl("wait --for delete namespace/passing --timeout 3m")

        # The controller manager is started again for a new CRD, or its garbage collector would not know it for 40 s.
        def managers():
            return {pid for pid, name in processes_in(scratch).items() if name.startswith("kube-contr")}

        first = managers()
        kubectl("create -f -", input=documents(definition("Widget")))
        until(lambda: managers() - first, "a new controller manager")
        owner = json.loads(kubectl("create -o json -f -", input=documents(custom("Widget", "owner"))).stdout)
        child = configmap("child", "default")
        reference = {"apiVersion": owner["apiVersion"], "kind": "Widget", "name": "owner"}
        child["metadata"]["ownerReferences"] = [reference | {"uid": owner["metadata"]["uid"]}]
        kubectl("create -f -", input=documents(child))
        kubectl("delete widget owner --cascade=foreground")
        assert "NotFound" in kubectl("get configmap child", ok=False).stderr


def test_claims_bind_as_in_a_cluster_and_a_crash_loop_fails_its_job(folder, scratch):
    Path("storage.yaml").write_text(f"{STORAGE}---{LOOPING}")
    script = """
        kubectl create -f storage.yaml
        kubectl wait pvc --all --for jsonpath={.status.phase}=Bound --timeout 2m
        kubectl wait job/looping --for condition=Failed --timeout 2m
        kubectl get pvc -o json >claims.json
        kubectl delete pvc/fast --timeout 2m
        kubectl delete volumeattributesclass/fast --timeout 2m
    """
    call("kubefault", "run", "--sandbox", "--", "sh", "-ec", script)
    claims = {each["metadata"]["name"]: each for each in json.loads(Path("claims.json").read_text())["items"]}
    assert claims["local"]["spec"]["volumeName"] == "disk"
    assert claims["cloud"]["metadata"]["annotations"]["volume.kubernetes.io/selected-node"] == "sandbox"
    for name in ("cloud", "fast"):
        assert "volume.kubernetes.io/storage-provisioner" in claims[name]["metadata"]["annotations"]


def test_the_baseline_has_manifests_setup_and_webhooks_served_from_here(folder, scratch):
    Path("config/z").mkdir(parents=True)
    Path("config/a.yaml").write_text(documents(webhook("hook", "example.test", "widgets"), custom("Widget", "first")))
    Path("config/b.yaml").write_text(DOOMED)
    crd = definition("Widget")
    crd["spec"]["versions"].append(crd["spec"]["versions"][0] | {"name": "v1beta1", "storage": False})
    converter = {"clientConfig": {"service": {"name": "hook", "namespace": "default", "path": "/convert"}}}
    crd["spec"]["conversion"] = {"strategy": "Webhook", "webhook": converter | {"conversionReviewVersions": ["v1"]}}
    Path("config/z/crd.json").write_text(json.dumps(crd))
    Path("server.py").write_text(WEBHOOK_SERVER)
    Path("not-a-kubeconfig").write_text("{")
    Path("home/.kube").mkdir(parents=True)
    Path("home/.kube/config").write_text("{")
    setup = "yes | head -c 20000000; env -u KUBECONFIG kubectl create configmap made"
    script = """
        cp "$TMPDIR/../setup.log" .
        kubectl get widgets.v1beta1.example.test/first configmap/made -o name
        kubectl get pods -o name >pods
        kubectl get crd -o json
        kubectl delete widget first
    """
    done = run(
        *("--sandbox", "--apply", "config", "--setup", setup),
        *("--without-controllers", "Deployment,job"),
        *("--", sys.executable, "server.py", "sh", "-c", script),
        env={
            "KUBECONFIG": "not-a-kubeconfig",
            "HOME": str(folder / "home"),
            "HTTPS_PROXY": f"http://127.0.0.1:{free_port()}",
            "ETCD_DATA_DIR": str(folder / "somebody-elses"),
        },
    )
    assert "denied the request: seen at /validate" in done.stderr and "--webhook-port" not in done.stderr
    widget, made, listed = done.stdout.split("\n", 2)
    assert (widget, made) == ("widget.example.test/first", "configmap/made")
    # The apiserver holds each create for 2 s while its CRD seems under 5 s old.
    (crd,) = json.loads(listed)["items"]
    assert all(
        each["lastTransitionTime"] < crd["metadata"]["creationTimestamp"] for each in crd["status"]["conditions"]
    )
    assert Path("pods").read_text() == "", "the Job controller was left out"
    assert Path("setup.log").stat().st_size <= 4 << 20
    assert not (folder / "somebody-elses").exists()


def test_a_sandbox_that_would_not_be_whole_is_refused(folder, scratch):
    said = refusal(*assets(folder, etcd="echo etcd Version: 3.4.23; exit"))
    assert "assets has no etcd 3.5.13 or later" in said and "kubefault assets" in said
    assert "assets has no kube-controller-manager 1." in refusal(*assets(folder, controller_manager=None))
    other_series = "echo Kubernetes v1.20.0; exit"
    assert "assets has no kube-controller-manager 1." in refusal(*assets(folder, controller_manager=other_series))


def test_a_missing_or_broken_program_is_named(folder, scratch):
    assert "assets has no kube-apiserver" in refusal(*assets(folder, apiserver=None))
    assert "assets/etcd does not say its version" in refusal(*assets(folder, etcd="echo hello; exit"))
    said = refusal(*assets(folder, apiserver='[ "$1" = --version ] || { echo unknown flag >&2; exit 3; }'))
    assert "assets/kube-apiserver ended (exit 3); its output ends: unknown flag" in said
    (folder / "assets/kube-apiserver").write_text("#!/nowhere/sh\n")
    assert f"cannot run {folder}/assets/kube-apiserver" in refusal("--assets", "assets")


def test_bad_options_and_unreadable_manifests_are_refused_before_anything_starts(folder, scratch):
    assert "cannot be used with" in refusal("--kubeconfig", "other")
    assert "--sandbox" in run("--apply", "a.yaml", "--", "true").stderr
    for option in ("--apply=a.yaml", "--setup=true", "--without-controllers=job", "--webhook-port=9443"):
        assert "cannot be used with" in run(option, "--kubeconfig", "other", "--", "true").stderr
    assert "replicaset" in refusal("--without-controllers", "replicas")
    assert "cannot read a.yaml" in refusal("--apply", "a.yaml")
    Path("a.yaml").write_text("# A chart's values\n---\nreplicas: 3\n")
    assert "a.yaml:3: this has no apiVersion" in refusal("--apply", "a.yaml")


def test_a_refused_manifest_gives_its_file_and_the_cause(folder, scratch):
    Path("a.yaml").write_text(documents(configmap("good", "default"), configmap("Bad_Name", "default")))
    said = refusal("--apply", "a.yaml")
    assert "a.yaml:3: cannot apply ConfigMap Bad_Name" in said and "lowercase RFC 1123" in said


def test_a_port_taken_in_a_race_is_given_up_and_a_failed_setup_is_shown(folder, scratch):
    # The first time, each program finds a listener of this test's own on the port that it was given.
    (folder / "squat.py").write_text(
        "import re, socket, subprocess, sys\n"
        "port = re.search(r'(?:listen-peer-urls=\\S*:|secure-port=)(\\d+)', ' '.join(sys.argv))[1]\n"
        "with socket.socket() as taken:\n"
        "    taken.bind(('127.0.0.1', int(port)))\n"
        "    sys.exit(subprocess.call(sys.argv[1:]))\n"
    )
    squat = f'[ "$1" != --version ] && mkdir "$0.raced" && exec {sys.executable} {folder}/squat.py "$real" "$@"'
    said = refusal(*assets(folder, etcd=squat, apiserver=squat), "--setup", "kubectl get pod absent")
    assert "--setup failed (exit 1)" in said and 'pods "absent" not found' in said
    assert len(list(folder.glob("assets/*.raced"))) == 2


def test_a_control_plane_that_dies_is_not_the_commands_failure(folder, scratch):
    script = "echo waiting; until [ -e go ]; do sleep 0.1; done; exit 1"
    with started("kubefault", "run", "--sandbox", "--", "sh", "-c", script) as process:
        read_until(process, "waiting")
        (apiserver,) = [pid for pid, name in processes_in(scratch).items() if name == "kube-apiserver"]
        os.kill(apiserver, signal.SIGKILL)
        until(lambda: not Path(f"/proc/{apiserver}").exists(), "the apiserver to be reaped")
        Path("go").touch()
        read_until(process, "kube-apiserver ended (signal 9)")
        assert process.wait() == 125


def test_serve_stops_when_its_control_plane_dies(folder, scratch):
    with started("kubefault", "serve", "--sandbox", "--listen", "127.0.0.1:0", "--dir", "proxy") as process:
        read_until(process, "export KUBECONFIG")
        (etcd,) = [pid for pid, name in processes_in(scratch).items() if name == "etcd"]
        os.kill(etcd, signal.SIGKILL)
        read_until(process, "etcd ended (signal 9)")
        assert process.wait() == 2


def test_sigkill_leaves_no_process_and_no_file(folder, scratch):
    words = ["kubefault", "serve", "--sandbox", "--listen", "127.0.0.1:0", "--dir", "proxy"]
    with started(*words) as process:
        read_until(process, "export KUBECONFIG")
        assert {name[:15] for name in PROGRAMS} <= set(processes_in(scratch).values())
        process.kill()
    until(lambda: not processes_in(scratch) and not os.listdir(scratch), "the sandbox to go")


def test_a_baseline_waits_until_its_pods_are_available(folder):
    slow = WORKLOADS.partition("---")[0].replace("replicas: 2", "replicas: 1\n  minReadySeconds: 3")
    Path("slow.yaml").write_text(slow)
    available = ["kubectl", "get", "statefulset", "db", "-o", "jsonpath={.status.availableReplicas}"]
    assert call("kubefault", "run", "--sandbox", "--apply", "slow.yaml", "--", *available).stdout == "1"
