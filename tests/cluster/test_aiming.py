"""Replay and shrink hit the object that was recorded, in whatever order the requests come."""

import json
import re

import pytest
import yaml

from harness.proxy import records, run
from harness.shell import call

NAMES = [f"cm-{index}" for index in range(8)]
NEW_FIELDS = {"object", "created", "changed", "changes", "cached", "step", "pid", "process"}
OLD_TYPES = {"start", "switch", "fault", "request", "connection", "note", "end"}


@pytest.fixture
def install(folder, namespace):
    """A helm install of 8 ConfigMaps, which helm sends at once, and a script that undoes it."""
    templates = folder / "chart/templates"
    templates.mkdir(parents=True)
    (folder / "chart/Chart.yaml").write_text("apiVersion: v2\nname: maps\nversion: 1.0.0\n")
    for name in NAMES:
        (templates / f"{name}.yaml").write_text(f"apiVersion: v1\nkind: ConfigMap\nmetadata: {{name: {name}}}\n")
    command = ["helm", "install", "app", "chart", "-n", namespace, "--disable-openapi-validation"]
    paths = [f"/api/v1/namespaces/{namespace}/{resource}" for resource in ("configmaps", "secrets")]
    return command, " && ".join(f"kubectl delete --raw {path} >/dev/null" for path in paths)


def failed_objects(done):
    assert done.returncode == 1, done.stderr
    return set(re.findall(r"cm-\d", done.stderr))


def hit_objects(journal):
    requests = {request["request"]: request for request in records(journal, "request")}
    hit = [requests[fault["request"]] for fault in records(journal, "fault")]
    return [request.get("object", request["name"]) for request in hit]


def as_first_released(journal):
    """Takes out all that the first release did not record."""
    lines = [json.loads(line) for line in journal.read_text().splitlines()]
    old = [{k: v for k, v in line.items() if k not in NEW_FIELDS} for line in lines if line["type"] in OLD_TYPES]
    journal.write_text("".join(json.dumps(line, separators=(",", ":")) + "\n" for line in old))


def test_replay_of_a_helm_install_hits_the_recorded_object_every_time(folder, install):
    command, reset = install
    rule = "{match: {verb: patch, resource: configmaps}, nth: 4, fault: {status: 500}}"
    recorded = failed_objects(run("--rule", rule, "--journal", "recorded", "--", *command))
    assert recorded == set(hit_objects(folder / "recorded")) and len(recorded) == 1
    # An apply has its object's name in the URL, so the first release recorded all that a replay needs.
    as_first_released(folder / "recorded")
    for _ in range(20):
        call("sh", "-c", reset)
        assert failed_objects(call("kubefault", "replay", "-q", "recorded", "--", *command, ok=False)) == recorded


def test_replay_finds_a_create_by_the_name_in_its_body(folder, install):
    command, reset = install
    command += ["--server-side=false"]
    for stage in ("request", "response"):
        rule = f"{{match: {{verb: create, resource: configmaps}}, nth: 4, at: {stage}, fault: {{status: 500}}}}"
        call("sh", "-c", reset)
        assert run("--rule", rule, "--journal", "recorded", "--", *command).returncode == 1
        (recorded,) = hit_objects(folder / "recorded")
        assert recorded in NAMES
        for _ in range(3):
            call("sh", "-c", reset)
            call("kubefault", "replay", "-q", "recorded", "--journal", "again", "--", *command, ok=False)
            assert hit_objects(folder / "again") == [recorded]


def test_a_shrunk_profile_names_the_object(folder, install):
    command, reset = install
    rule = "{match: {verb: patch, resource: configmaps}, nth: [2, 5], fault: {status: 500}}"
    recorded = failed_objects(run("--rule", rule, "--journal", "recorded", "--", *command))
    flags = ["-o", "min.yaml", "--before", reset, "--confirm", 2]
    assert "reproduced 2 of 2" in call("kubefault", "shrink", "recorded", *flags, "--", *command).stdout
    (shrunk,) = yaml.safe_load((folder / "min.yaml").read_text())["rules"]
    assert shrunk["match"]["object"] in recorded
    assert shrunk["nth"] == 1
    call("sh", "-c", reset)
    assert failed_objects(run("-p", "min.yaml", "--", *command)) == {shrunk["match"]["object"]}


def test_objects_with_random_names_are_replayed_and_shrunk_by_position(folder, namespace):
    create = f"kubectl -n {namespace} create configmap"
    command = ["sh", "-c", f"{create} a-$$; {create} b-$$"]
    rule = "{match: {verb: create}, at: response, fault: {status: 500}}"
    assert run("--rule", rule, "--journal", "recorded", "--", *command).returncode == 1
    call("kubefault", "shrink", "recorded", "-o", "min.yaml", "--confirm", 1, "--", *command)
    (shrunk,) = yaml.safe_load((folder / "min.yaml").read_text())["rules"]
    assert "object" not in shrunk["match"]
    assert shrunk["nth"] == 2


def test_replay_follows_a_watch_event_to_its_object(folder, cluster, namespace):
    def create(*names):
        cluster.kubectl("delete", "--raw", f"/api/v1/namespaces/{namespace}/secrets")
        for name in names:
            cluster.kubectl("-n", namespace, "create", "secret", "generic", name)

    watch = ["kubectl", "get", "--raw", f"/api/v1/namespaces/{namespace}/secrets?watch=1&timeoutSeconds=5"]
    create("b", "c")
    done = run("--rule", "{nth: 2, fault: drop}", "--journal", "recorded", "--", *watch)
    seen = [json.loads(line)["object"]["metadata"]["name"] for line in done.stdout.splitlines()]
    (dropped,) = {"b", "c"} - set(seen)
    create(dropped)
    assert call("kubefault", "replay", "-q", "recorded", "--", *watch).stdout == ""


def test_shrink_notices_an_unwritable_output_before_it_runs_anything(folder):
    command = ["sh", "-c", "echo >>runs; kubectl get --raw /version"]
    run("--rule", "{fault: {status: 500}}", "--journal", "recorded", "--", *command)
    (folder / "taken").mkdir()
    done = call("kubefault", "shrink", "recorded", "-o", "taken", "--", *command, ok=False)
    assert done.returncode == 2
    assert "cannot write taken" in done.stderr
    assert (folder / "runs").read_text() == "\n"
