"""Edits, failing pods, overlapping steps, second faults, failovers and a run's history, on the two operators."""

import pytest

from harness.operators import GO_OPERATOR, PYTHON_OPERATOR
from harness.search import explore, findings, trials
from harness.shell import call

pytestmark = [pytest.mark.timeout(900), pytest.mark.usefixtures("folder")]
QUICK = ["--settle-time", "400ms", "--patience", "3s"]


def the_finding(*words):
    done = explore("-o", "out", "-j", 2, *QUICK, *words)
    found = findings("out")
    assert len({each["id"] for each in found}) == 1, done.stdout
    return found[0]


def compare(*words):
    return call("kubefault", "run", "--compare", *QUICK, *words, ok=False)


def test_a_field_that_cannot_be_unset_is_found_by_an_edit_and_passes_once_fixed():
    others = [f"--edit-skip=spec.{field}" for field in ["replicas", "image", "logLevel", "metrics"]]
    found = the_finding("--faults", "edit", *others, *GO_OPERATOR.deep_words("sticky-port"))
    assert "spec.tls" in found["detail"] and "changing it back leaves Service db" in found["detail"]

    fixed = compare("-p", found["profile"], *GO_OPERATOR.deep_words())
    assert fixed.returncode == 0, fixed.stderr


def test_a_rollback_that_waits_for_a_failed_pod_is_found():
    found = the_finding("--faults", "pod", *PYTHON_OPERATOR.deep_words("patient-rollout"))
    assert "undoing that leaves" in found["detail"]
    assert sorted(trial["result"] for trial in trials("out")) == ["survived", "wrong"]


def test_a_child_that_will_not_die_and_an_orphan_that_is_adopted_again_are_found():
    bugs = GO_OPERATOR.deep_words("undying-child", "eager-adoption")
    done = explore("-o", "out", "-j", 2, *QUICK, "--faults", "cascade", *bugs)
    foreground, orphan = sorted(findings("out"), key=lambda found: found["name"])
    assert "makes ConfigMap db again, though Database db is terminating" in foreground["detail"], done.stdout
    assert "--cascade=orphan" in orphan["detail"] and "ends with no " in orphan["detail"], done.stdout
    assert sorted(trial["result"] for trial in trials("out")) == ["survived", "wrong", "wrong"]


def test_a_clean_up_that_fails_only_under_a_second_fault_is_found():
    faults = ["--faults", "500,pair", "--only", "{verb: create, resource: services, step: create}"]
    found = the_finding(*faults, *GO_OPERATOR.deep_words("hasty-cleanup"))
    assert 'a 500 for "create services db", and then a 500 for "delete configmaps"' in found["detail"]


def test_an_edit_that_comes_during_a_reconcile_is_lost():
    faults = ["--faults", "overlap", "--only", "{verb: create, resource: configmaps, step: create}"]
    the_finding(*faults, *GO_OPERATOR.words("lost-edit"))
    details = " ".join(found["detail"] for found in findings("out"))
    assert 'step "update-2" comes just before "create configmaps db"' in details
    assert 'step "update-2" comes before the reply to "create configmaps db"' in details
    assert sorted(trial["result"] for trial in trials("out")) == ["survived", "survived", "wrong", "wrong"]


def test_a_leader_that_ignores_the_loss_of_its_lease_is_found_and_one_that_steps_down_is_not():
    rule = ["--rule", "{match: {verb: patch, resource: gadgets, step: create}, nth: 1, at: request, fault: freeze}"]
    # The usual limit follows the patience, which is too short here for two leaders' fight on a busy machine.
    stubborn = compare(*rule, "--timeout", "10m", *PYTHON_OPERATOR.deep_words("split-brain"))
    # Which of the two shows first is a race between the leaders.
    signs = ["2 Secrets", "the writes to ConfigMap running-config go on"]
    assert stubborn.returncode == 123 and any(sign in stubborn.stderr for sign in signs), stubborn.stderr
    sound = compare(*rule, *PYTHON_OPERATOR.deep_words())
    assert sound.returncode == 0, sound.stderr


def test_the_history_shows_a_replaced_password_and_a_broken_expression():
    rule = ["--rule", "{match: {verb: create, resource: secrets, step: create}, nth: 1, at: response, fault: kill}"]
    always = ["--always", "size(Secret) <= 1"]
    replaced = compare(*rule, *GO_OPERATOR.words("new-password"))
    assert replaced.returncode == 123 and "replaces the password" in replaced.stderr, replaced.stderr

    rule = ["--rule", "{match: {verb: create, resource: secrets, step: create}, nth: 1, at: response, fault: eof}"]
    broken = compare(*rule, *always, *GO_OPERATOR.words("blind-retry"))
    assert broken.returncode == 123 and "size(Secret) <= 1" in broken.stderr, broken.stderr


@pytest.mark.parametrize(
    ("expression", "cause"), [("size(Secret <= 1", "size(Secret <= 1"), ("size(Sekret) <= 1", "Sekret")]
)
def test_an_expression_that_cannot_hold_is_refused_before_any_trial(expression, cause):
    done = call("kubefault", "explore", "-o", "out", "--always", expression, *GO_OPERATOR.words(), ok=False)
    assert done.returncode == 2 and cause in done.stderr, done.stderr
    assert "no faults: passed" not in done.stderr


def test_a_fault_that_needs_a_scenario_is_refused_without_one():
    done = call(
        "kubefault",
        "run",
        "--upstream",
        "http://127.0.0.1:1",
        "--no-probe",
        "--rule",
        "{fault: freeze}",
        "--",
        "true",
        ok=False,
    )
    assert done.returncode == 125 and "--sample" in done.stderr, done.stderr
