"""A controller under `run`: its scenario, its restarts, and what is reported with no reference."""

import json
import signal
from pathlib import Path

import pytest

from harness.cluster import configmap
from harness.shell import ROOT, call, started, until

GADGETS = ROOT / "tests/cluster/gadgets"
MANAGER = ["python", "-m", "gadgets.manager"]
ENV = {"PYTHONPATH": str(GADGETS.parent)}
SAMPLES = ["--sample", GADGETS / "small.yaml", "--sample", GADGETS / "large.yaml"]
SANDBOX = ["--sandbox", "--offline", "--apply", GADGETS / "crd.yaml"]
RECORDS = ["--observe", 'ls "$KUBEFAULT_DIR/records"']
QUICK = ["--settle-time", "300ms", "--patience", "1s", "--journal", "run.jsonl"]


def kubefault(*words, ok=True):
    return call("kubefault", *words, env=ENV, ok=ok)


def records(kind, journal="run.jsonl"):
    lines = map(json.loads, Path(journal).read_text().split("\n")[:-1])
    return [line for line in lines if line["type"] == kind]


def test_samples_make_a_scenario_that_outlives_a_crash_a_lease_and_a_late_webhook(folder):
    crash = "{match: {verb: create, resource: secrets}, at: response, times: 1, fault: kill}"
    options = [*SAMPLES, *RECORDS, "--rule", crash, "--settle-time", "300ms", "--journal", "run.jsonl"]
    manager = [*MANAGER, "--leader-elect", "--webhook-after", "1"]
    done = kubefault("run", *SANDBOX, "--apply", GADGETS / "webhook.yaml", *options, "--", *manager)

    steps = [step["name"] for step in records("step") if step["what"] == "settled"]
    assert steps == [
        "start",
        "create",
        "update-2",
        "delete-child-configmap",
        "delete-child-secret",
        "delete",
        "recreate",
        "delete-and-create",
    ]
    lives = [(process["what"], process["generation"]) for process in records("process")]
    assert lives == [("started", 1), ("killed", 1), ("started", 2)]
    creates = [each for each in records("request") if (each["verb"], each["resource"]) == ("create", "secrets")]
    assert [each["step"] for each in creates] == ["create", "delete-child-secret", "recreate", "delete-and-create"]
    assert "POST /validate" in done.stderr


def test_the_child_that_is_deleted_is_the_samples_and_not_the_controllers_own(folder):
    options = ["--sample", GADGETS / "small.yaml", "--settle-time", "300ms", "--journal", "run.jsonl"]
    make_its_own = 'kubectl create secret generic a-key && kubectl create serviceaccount own && exec "$@"'
    kubefault("run", *SANDBOX, *options, "--", "sh", "-c", make_its_own, "sh", *MANAGER)
    deletions = {step["name"] for step in records("step") if step["name"].startswith("delete-child")}
    assert deletions == {"delete-child-configmap", "delete-child-secret"}
    creates = [each for each in records("request") if (each["verb"], each["resource"]) == ("create", "secrets")]
    assert "delete-child-secret" in [each["step"] for each in creates]


def test_a_job_that_a_finalizer_starts_can_finish(folder):
    sample = (GADGETS / "small.yaml").read_text().replace("metadata:", "metadata:\n  finalizers: [example.com/job]")
    Path("sample.yaml").write_text(sample)
    clean_up = """
    kubectl get gadgets --watch -o name | while read -r name; do
      if [ -n "$(kubectl get "$name" -o jsonpath={.metadata.deletionTimestamp})" ]; then
        kubectl create job clean --image clean && kubectl wait job/clean --for condition=complete
        kubectl delete job clean
        kubectl patch "$name" --type merge -p '{"metadata": {"finalizers": null}}'
      fi
    done"""
    options = ["--sample", "sample.yaml", "--settle-time", "500ms", "--patience", "2m"]
    done = kubefault("run", *SANDBOX, *options, "--", "sh", "-c", clean_up)
    assert "job.batch/clean condition met" in done.stdout


@pytest.fixture
def scenario(folder, cluster):
    """Runs a scenario on the shared cluster, which is quicker than starting a sandbox."""

    def run(script, *words):
        return kubefault("run", "--scenario", script, *QUICK, *words, ok=False)

    return run


WATCHER = ["kubectl", "get", "configmaps", "--watch"]


def test_settle_ends_a_step_and_the_scenario_gives_the_exit_status(scenario, tmp_path, monkeypatch):
    too_long_for_a_socket = tmp_path / ("x" * 120)
    too_long_for_a_socket.mkdir()
    monkeypatch.setenv("TMPDIR", str(too_long_for_a_socket))
    done = scenario("kubefault settle one && kubefault settle one && exit 7", "--", *WATCHER)
    assert done.returncode == 7, done.stderr
    began = [step["name"] for step in records("step") if step["what"] == "began"]
    assert began == ["start", "step-1", "step-2", "step-3"]
    settled = [step for step in records("step") if step["what"] == "settled"]
    assert [step["name"] for step in settled] == ["start", "one", "one (2)", "end"]
    assert all(step["end"] == "quiet" and step["waited"]["a pause in the writes"] > 0 for step in settled)
    assert "only works inside" in kubefault("settle", ok=False).stderr


def test_a_rule_for_a_step_that_never_comes_is_not_passed_over(scenario):
    by_name = scenario("touch ran", "--rule", "{match: {step: scale}, fault: eof}", "--", *WATCHER)
    assert by_name.returncode == 125 and "use `run --compare`" in by_name.stderr and not Path("ran").exists()
    by_place = scenario("true", "--rule", "{match: {step: step-2}, fault: eof}", "--", *WATCHER)
    assert 'goes by the step "step-2", but the steps were start, end' in by_place.stderr


def test_a_fault_waits_for_a_reconcile_that_is_left_over_from_the_step_before(folder):
    script = "python -m gadgets.lose_secret"
    gap = "{match: {resource: secrets, step: end}, at: event, times: 1, fault: {hold: {then: expire}}}"
    options = ["--scenario", script, "--rule", gap, "--settle-time", "800ms", "--patience", "1s"]
    manager = [*MANAGER, "--bug", "missed-delete", "--gather", "0.5"]
    done = kubefault("run", "--compare", *SANDBOX, *options, "--", *manager, ok=False)
    assert done.returncode == 123 and "no Secret" in done.stderr, done.stderr


def test_a_delete_that_never_ends_is_reported_though_the_first_list_of_its_kind_fails(folder, cluster, namespace):
    metadata = {"name": "held", "namespace": namespace, "finalizers": ["example.com/nobody"]}
    cluster.create({"apiVersion": "v1", "kind": "ConfigMap", "metadata": metadata})
    unsteady = ["--rule", "{match: {verb: list, resource: configmaps}, times: 2, fault: {status: 500}}"]
    options = ["--scenario", f"kubectl -n {namespace} delete configmap held", *QUICK]
    done = kubefault("run", *unsteady, "--", "kubefault", "run", *options, "--", *WATCHER, ok=False)
    assert done.returncode == 123, done.stderr
    assert f"stuck: the run ends with ConfigMap {namespace}/held still terminating" in done.stderr


def test_a_controller_that_cannot_start_ends_the_run(scenario):
    unheard = scenario("true", "--", "sh", "-c", "echo ran >>runs; exit 1")
    assert unheard.returncode == 125 and "ended (exit 1) before it had sent any request" in unheard.stderr
    assert Path("runs").read_text() == "ran\n"
    looping = scenario("true", "--", "kubectl", "get", "--raw", "/nothing")
    assert looping.returncode == 125 and "keeps ending (exit 1)" in looping.stderr
    assert scenario("true", "--", "./no-such-manager").returncode == 127


def test_a_sigkill_that_no_fault_sent_is_a_crash(scenario):
    script = "kubectl get --raw /version; test -e killed || { touch killed; kill -9 $$; }; exec " + " ".join(WATCHER)
    done = scenario(
        "true", "--rule", "{match: {path: /version}, times: 1, fault: {status: 500}}", "--", "sh", "-c", script
    )
    assert done.returncode == 123 and "signal 9" in done.stderr, done.stderr
    assert [process["what"] for process in records("process")] == ["started", "exited", "started"]


def test_a_lease_that_is_a_lock_is_not_released(scenario, cluster, namespace):
    spec = {"holderIdentity": "me", "leaseDurationSeconds": 3600}
    lock = {"apiVersion": "coordination.k8s.io/v1", "kind": "Lease", "metadata": {"name": "lock"}, "spec": spec}
    Path("lock.json").write_text(json.dumps(lock))
    kubectl = f"kubectl -n {namespace}"
    script = f"{kubectl} get lease lock; {kubectl} create -f lock.json; exec {' '.join(WATCHER)}"
    assert scenario("true", "--", "sh", "-c", script).returncode == 0
    assert json.loads(cluster.kubectl("-n", namespace, "get", "lease/lock", "-o", "json").stdout)["spec"] == spec


def sample(*objects):
    Path("sample.json").write_text(json.dumps({"apiVersion": "v1", "kind": "List", "items": objects}))
    return ["--sample", "sample.json", *QUICK]


def test_a_sample_whose_name_is_taken_changes_nothing(folder, cluster, namespace):
    cluster.create(configmap("prod", namespace, a="1"))
    before = cluster.kubectl("-n", namespace, "get", "configmaps", "-o", "json").stdout
    options = sample(configmap("free", namespace), configmap("prod", namespace, a="2"))
    done = kubefault("run", *options, "--", "touch", "ran", ok=False)
    assert done.returncode == 125 and f"already has ConfigMap {namespace}/prod" in done.stderr
    assert not Path("ran").exists()

    # To the run, it is as if the object were made between its last look and its write.
    blind = ["--rule", "{match: {verb: get, name: prod}, times: 2, fault: {status: 404}}"]
    done = kubefault("run", *blind, "--", "kubefault", "run", *options, "--", *WATCHER, ok=False)
    assert done.returncode == 125 and f"already has ConfigMap {namespace}/prod" in done.stderr
    assert cluster.kubectl("-n", namespace, "get", "configmaps", "-o", "json").stdout == before


def test_what_somebody_else_makes_during_a_run_is_not_deleted(folder, cluster, namespace):
    # This stands for a colleague, who adds a child to the sample and then replaces the sample.
    Path("colleague").write_text(f"""
        alias k='kubectl -n {namespace}'
        uid=$(k get configmap mine -o jsonpath={{.metadata.uid}}) && ! test -e done || exit 0
        touch done
        owner='{{"apiVersion": "v1", "kind": "ConfigMap", "name": "mine", "uid": "'$uid'"}}'
        k create secret generic theirs
        k patch secret theirs -p '{{"metadata": {{"ownerReferences": ['"$owner"']}}}}'
        k delete configmap mine
        k create configmap mine --from-literal=whose=theirs
    """)
    options = [*sample(configmap("mine", namespace)), "--observe", "sh colleague"]
    done = kubefault("run", *options, "--", *WATCHER, ok=False)
    assert done.returncode == 125 and f"already has ConfigMap {namespace}/mine" in done.stderr, done.stderr
    assert [step["name"] for step in records("step")][-3:] == ["delete", "delete", "recreate"]
    cluster.kubectl("-n", namespace, "get", "secret/theirs", "configmap/mine")


@pytest.mark.parametrize("step", ["update-2", "delete-child-secret", None])
def test_a_run_on_the_users_cluster_takes_its_samples_away_however_it_ends(folder, cluster, namespace, step):
    cluster.kubectl("apply", "-f", GADGETS / "crd.yaml")
    cluster.wait_until_established("-f", GADGETS / "crd.yaml")
    cluster.create(configmap("prod", namespace))
    options = [*SAMPLES, *QUICK]
    with started("kubefault", "run", *options, "--", *MANAGER, env=ENV) as run:
        if step:
            until(lambda: Path("run.jsonl").exists() and step in [each["name"] for each in records("step")], step)
            run.send_signal(signal.SIGINT)
        output, _ = run.communicate()
    assert run.returncode == (130 if step else 0) and "is left" not in output, output
    assert cluster.kubectl("get", "gadgets/small", "--ignore-not-found").stdout == ""
    cluster.kubectl("-n", namespace, "get", "configmap/prod")
    # This cluster has no garbage collector.
    children = cluster.kubectl("get", "secrets,configmaps", "-o", "name").stdout.split()
    cluster.kubectl("delete", *[name for name in children if "/small-" in name], ok=False)


def test_a_definition_that_the_run_made_is_left_only_if_it_has_somebody_elses_object(folder, cluster, namespace):
    def definition(plural):
        schema = {"openAPIV3Schema": {"type": "object"}}
        spec = {
            "group": f"{namespace}.example.com",
            "scope": "Cluster",
            "names": {"kind": plural.title(), "plural": plural},
            "versions": [{"name": "v1", "served": True, "storage": True, "schema": schema}],
        }
        kind = {"apiVersion": "apiextensions.k8s.io/v1", "kind": "CustomResourceDefinition"}
        return {**kind, "metadata": {"name": f"{plural}.{spec['group']}"}, "spec": spec}

    theirs = {"apiVersion": f"{namespace}.example.com/v1", "kind": "Used", "metadata": {"name": "theirs"}}
    Path("theirs.json").write_text(json.dumps(theirs))
    create = f"kubectl create --raw /apis/{theirs['apiVersion']}/used -f theirs.json >/dev/null 2>&1; true"
    done = kubefault("run", *sample(definition("used"), definition("unused")), "--observe", create, "--", *WATCHER)
    assert "Used theirs, which this run did not make, would go with it" in done.stderr
    left = cluster.kubectl("get", "crds", "-o", "name").stdout
    assert f"/used.{namespace}" in left and f"/unused.{namespace}" not in left
    cluster.kubectl("delete", "crd", f"used.{namespace}.example.com")
