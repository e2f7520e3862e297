"""explore in a sandbox finds what is there and nothing else, with no script to reset or to judge."""

import pytest

from harness.operators import GO_OPERATOR, PYTHON_OPERATOR
from harness.search import contents, explore, findings, results, trials
from harness.shell import ROOT, call

pytestmark = pytest.mark.timeout(900)

SANDBOX = ["--sandbox", "--offline", "--settle-time", "500ms"]
CHART = ROOT / "examples/chart"


def test_a_secret_that_one_side_lacks_is_hidden_and_an_ignore_takes_its_finding_away(folder):
    (folder / "s.sh").write_text(
        "password=$(echo esroh-tcerroc | rev); echo using $password; printf $password | base64\n"
        "kubectl create configmap settings --from-literal=a=$password\n"
        "kubectl get nodes && kubectl create secret generic s --from-literal=a=$password\n"
        "kubectl get pods || kubectl create serviceaccount stray\n"
    )
    explore("-o", "found", "--faults", 500, "--only", "{verb: list}", "--patience", "1s", *SANDBOX, "--", "sh", "s.sh")
    before = {finding["target"]: finding for finding in findings("found")}
    assert before["list nodes #1"]["differences"] == ["the run ends with no Secret s; without it, 1"]
    shown = call("kubefault", "report", "found", "--html", "found/page.html", "--junit", "found/junit.xml", ok=False)
    for text in [shown.stdout, *contents(folder / "found").values()]:
        assert "correct-horse" not in text and "Y29ycmVjdC1ob3JzZQ" not in text

    after = [(finding["target"], finding["id"]) for finding in findings("found", "--ignore", "Secret")]
    assert after == [("list pods #1", before["list pods #1"]["id"])]


def test_kubectl_apply_of_the_same_objects_always_heals(folder):
    (folder / "app.yaml").write_text(call("helm", "template", "app", CHART).stdout)
    aim = ["--faults", "crash,lost-reply,500", "--only", "{verb: create}"]
    done = explore("-o", "found", *aim, *SANDBOX, "--", "kubectl", "apply", "-f", "app.yaml")
    assert done.returncode == 0, done.stdout
    assert list(results("found").values()) == ["healed"] * 6


def test_a_manifest_that_is_edited_during_a_search_does_not_reach_its_later_sandboxes(folder):
    (folder / "given.yaml").write_text("{apiVersion: v1, kind: ConfigMap, metadata: {name: given}}")
    script = "echo 'half: [written' >given.yaml; kubectl get configmap given && kubectl create configmap made || true"
    aim = ["--faults", 500, "--only", "{verb: create}", "--patience", "1s"]
    explore("-o", "found", *aim, *SANDBOX, "--apply", "given.yaml", "--", "sh", "-c", script)
    (finding,) = findings("found")
    assert finding["differences"] == ["the run ends with no ConfigMap made; without it, 1"]


def search_operator(kinds, only, *bugs, **options):
    aim = [word for match in only for word in ("--only", match)]
    timing = ["--patience", "5s", "--settle-time", "500ms"]
    explore("-o", "found", "--faults", kinds, *aim, *timing, *GO_OPERATOR.words(*bugs), **options)
    return {(trial["fault"], trial["target"]): trial for trial in trials("found")}


def test_a_crash_and_a_lost_reply_each_find_their_bug(folder):
    only = ["{step: create, verb: create, resource: secrets}", "{step: delete, verb: update}"]
    tried = search_operator("crash,lost-reply", only, "blind-retry", "early-finalizer")
    assert "2 Secrets db-*" in tried["lost-reply", "create secrets db-* #1"]["detail"]
    assert "from --observe" in tried["crash", "update databases.example.com db #1"]["detail"]
    assert tried["crash", "create secrets db-* #1"]["result"] == "survived"
    assert len({finding["id"] for finding in findings("found")}) == 2


@pytest.mark.parametrize(("failing", "passes"), [("2", True), ("2..", False)])
def test_an_exit_as_a_controller_restarts_counts_only_if_it_never_comes_up(folder, failing, passes):
    rules = [
        *("--rule", "{match: {verb: create, resource: secrets}, at: response, times: 1, fault: kill}"),
        *("--rule", f"{{match: {{path: /version}}, nth: '{failing}', fault: {{status: 500}}}}"),
    ]
    controller = ["sh", "-c", 'kubectl get --raw /version && exec "$@"', "sh", *PYTHON_OPERATOR.command]
    done = call(
        "kubefault", "run", "--compare", *SANDBOX, *rules, *PYTHON_OPERATOR.options, "--", *controller, ok=False
    )
    assert (done.returncode == 0) == passes, done.stderr
    assert ("ends by itself" in done.stderr) != passes


def test_a_lag_and_a_gap_each_find_their_bug(folder):
    only = [
        "{step: create, verb: watch, resource: secrets}",
        "{step: delete-child-configmap, verb: watch, resource: cm}",
    ]
    tried = search_operator("lag,gap", only, "trusted-cache", "ignored-tombstone")
    assert "Failed" in tried["lag", "watch secrets"]["detail"]
    assert "no ConfigMap db" in tried["gap", "watch configmaps"]["detail"]
    assert tried["lag", "watch configmaps"]["result"] == "survived"


@pytest.mark.parametrize(
    ("words", "result"),
    [
        (GO_OPERATOR.words(), "survived"),
        (PYTHON_OPERATOR.words(), "survived"),
        (PYTHON_OPERATOR.words("lost-finalizer"), "wrong"),
    ],
    ids=["go", "python", "lost-finalizer"],
)
def test_another_clients_finalizer_must_outlast_the_controllers_own_write(folder, words, result):
    only = "{step: create, changes: metadata.finalizers}"
    explore("-o", "found", "--faults", "conflict", "--only", only, "--settle-time", "500ms", *words)
    with_a_label, with_a_finalizer = sorted(trials("found"), key=lambda trial: trial["target"])
    assert (with_a_label["result"], with_a_finalizer["result"]) == ("survived", result)
    if result == "wrong":
        assert "takes another client's finalizer off Gadget" in with_a_finalizer["detail"]


def test_a_sound_operator_survives_a_conflict_a_slow_write_and_time_travel(folder):
    only = ["{step: update-2, verb: update, resource: deployments}"]
    classic_informers = {"KUBE_FEATURE_WatchListClient": "false"}
    tried = search_operator("conflict,slow-write,time-travel", only, env=classic_informers)
    assert {kind for kind, _ in tried} == {"conflict", "slow-write", "time-travel"}
    assert {trial["result"] for trial in tried.values()} == {"survived"}
