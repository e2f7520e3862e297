"""From a flake to a regression test: replay, shrink and explore."""

import os
import re
import shutil
import signal
import sys
from xml.etree import ElementTree

import pytest
import yaml

from harness.cluster import PODS
from harness.proxy import GET, firings, records, run
from harness.search import explore, results
from harness.shell import ROOT, call, read_until, started

NOISE = "{name: noise, match: {resource: pods}, probability: 50%, fault: {status: 500}}"
# curl starts far faster than kubectl, and these tests make thousands of calls.
PRELUDE = f"""
server=$(sed -n 's/.*server: //p' "$KUBECONFIG")
get() {{ curl -fsSo /dev/null --cacert "$KUBEFAULT_DIR/ca.crt" -H "Authorization: Bearer $TOKEN" "$server{PODS}/box"; }}
patiently() {{ for _ in $(seq "$1"); do until get 2>/dev/null; do :; done; done; }}
"""


@pytest.fixture(autouse=True)
def token(cluster, folder, monkeypatch):
    monkeypatch.setenv("TOKEN", cluster.token)


def script(body):
    return ["sh", "-c", PRELUDE + body]


def failing_journal(command, rule=NOISE, at_least=20):
    for seed in range(1, 60):
        done = run("--rule", rule, "--seed", seed, "--journal", "noisy.jsonl", "--", *command)
        with open("noisy.jsonl") as journal:
            if done.returncode and journal.read().count('"type":"fault"') >= at_least:
                return "noisy.jsonl"
    raise AssertionError("no seed broke the script")


@pytest.mark.parametrize(
    ("body", "rule", "nth"),
    [
        ("patiently 25; get", NOISE, 26),
        ("patiently 12; get; status=$?; patiently 13; exit $status", NOISE, 13),
        ("for _ in $(seq 45); do get || true; done; get", NOISE, 46),
        ("patiently 25; get", "{probability: 50%, at: handshake, fault: eof}", 26),
    ],
    ids=["last", "in-the-middle", "errors-ignored", "connections"],
)
def test_shrink_finds_the_one_unguarded_call(folder, body, rule, nth):
    command = script(f"echo >>runs; {body}")
    journal = failing_journal(command, rule)
    (folder / "runs").unlink()
    done = call("kubefault", "shrink", journal, "-o", "min.yaml", "--", *command)
    assert len((folder / "runs").read_text()) <= 25 and "reproduced 5 of 5" in done.stdout
    assert [rule["nth"] for rule in yaml.safe_load((folder / "min.yaml").read_text())["rules"]] == [nth]
    if nth == 13:
        assert [run("-p", "min.yaml", "--", *command).returncode for _ in range(20)] == [22] * 20


def test_shrink_tolerates_a_flaky_command_and_holds_to_the_same_failure(folder):
    body = "echo >>runs; patiently 4; get || echo tripped; get && exit 0; [ $(($(wc -l <runs) % 2)) = 0 ] || exit 3"
    command = script(body)
    run("--rule", "{nth: [1, 3, 7, 8], fault: {status: 500}}", "--journal", "j", "--", *command)
    flags = ["--tries", 2, "--confirm", 4, "--fails-with", "tripped"]
    done = call("kubefault", "shrink", "j", "-o", "min.yaml", *flags, "--", *command)
    assert "4 firings to 2" in done.stdout and "reproduced 2 of 4" in done.stdout


def test_replay_fires_the_same_across_a_switch(folder):
    switch = f"kubefault switch --seed $SEED --rule '{NOISE}' --probability 0.7"
    command = script(f"patiently 6; {switch} || exit; patiently 6")
    recorded = run("--rule", NOISE, "--seed", 1, "--journal", "first", "--", *command, env={"SEED": "2"})
    assert recorded.returncode == 0, recorded.stderr
    # Left to itself, this seed would pick none of the six requests.
    call("kubefault", "replay", "first", "--journal", "second", "--", *command, env={"SEED": "362"})
    assert firings(folder / "second") == firings(folder / "first")
    assert {firing[0] for firing in firings(folder / "first")} == {0, 1}
    short = call("kubefault", "replay", "first", "--", *script("patiently 1"), ok=False)
    assert short.returncode == 123 and "never reached: noise on get pods #" in short.stderr


def test_a_servers_journal_replays_its_switches_by_time(proxy, folder):
    proxy.rule("{name: second, nth: 2, fault: {status: 500}}")
    thrice = script("get; get; get")
    proxy.call(*thrice)
    proxy.call("kubefault", "stop")
    call("kubefault", "replay", proxy.journal, "--journal", "again", "--", *thrice)
    assert firings(folder / "again") == firings(proxy.journal) == [(1, "second", "get pods", 2)]


def test_shrink_says_when_a_profile_cannot_follow_a_switch(folder):
    command = script("kubefault switch --rule '{nth: [1, 3], fault: {status: 500}}'; patiently 1; get")
    run("--journal", "j", "--", *command)
    done = call("kubefault", "shrink", "j", "-o", "min.yaml", "--", *command)
    assert "kubefault replay min.yaml.jsonl" in done.stdout
    assert call("kubefault", "replay", "min.yaml.jsonl", "--", *command, ok=False).returncode == 22


def test_explore_finds_a_naive_retry_and_nothing_once_it_is_fixed(folder, namespace):
    create = f"kubectl create configmap c-$KUBEFAULT_TRIAL -n {namespace}"
    naive = explore("-o", "naive", "--jobs", 2, "--timeout", "3m", "--", "sh", "-c", f"{create} || {create}")
    found = {name: result for name, result in results("naive").items() if result != "survived"}
    assert naive.returncode == 1 and found == {"lost-reply-create-configmaps-1": "failed"}
    again = create.replace("$KUBEFAULT_TRIAL", "again")
    assert (
        "already exists"
        in run("-p", "naive/lost-reply-create-configmaps-1.yaml", "--", "sh", "-c", f"{again} || {again}").stderr
    )

    create = create.replace("c-$", "d-$")
    careful = f"{create} || {create.replace('create', 'get')} || {create}"
    fixed = explore("-o", "fixed", "--timeout", "3m", "--", "sh", "-c", careful)
    assert fixed.returncode == 0 and set(results("fixed").values()) == {"survived"}
    assert sorted(os.listdir("fixed")) == ["report.html", "results.evidence", "results.json"]


def test_explore_tells_wrong_from_hung(folder):
    work = "kubectl exec box -- sh -c 'sleep 6; echo done' >result"
    flags = ["--faults", "cut-exec", "--before", "rm -f result", "--check", "grep done result"]
    explore("-o", "wrong", *flags, "--", "sh", "-c", f"KUBECTL_REMOTE_COMMAND_WEBSOCKETS=false {work}")
    assert results("wrong") == {"cut-exec-create-pods-exec-1": "wrong"}
    watch = ["kubectl", "get", "--raw", f"{PODS}?watch=1&timeoutSeconds=1"]
    explore("-o", "hung", "--faults", "deaf-watch", "--", *watch)
    assert results("hung") == {"deaf-watch-watch-pods-1": "hung"}
    assert " --timeout " in (folder / "hung/deaf-watch-watch-pods-1.yaml").read_text()
    header = (folder / "wrong/cut-exec-create-pods-exec-1.yaml").read_text().splitlines()
    assert call("sh", "-c", header[2].removeprefix("#"), ok=False).returncode == 1


def test_explore_refuses_what_could_only_mislead(folder, namespace):
    (folder / "mine").mkdir()
    (folder / "mine/results.json").write_text("{}")
    for words, cause in [
        (["-o", "a", "--", "kubectl", "create", "configmap", "once", "-n", namespace], "give --before"),
        (["-o", "a", "--faults", "cut-exec", "--", *GET], "nothing that those faults apply to"),
        (["-o", "a", "--before", "exit 3", "--", *GET], "--before failed with exit 3"),
        (["-o", "mine", "--", *GET], "will not be overwritten"),
    ]:
        done = call("kubefault", "explore", *words, ok=False)
        assert done.returncode == 2 and cause in done.stderr, done.stderr


def test_an_unmet_expect_is_a_failure_to_hunt_and_to_shrink(folder):
    rule = "{probability: 50%, fault: {status: 500}, expect: {fired: 1.., recovered: 1m}}"
    command = script("patiently 4; get; true")
    assert explore("-o", "hunt", "--rule", rule, "--seeds", 30, "--", *command).returncode == 1
    (journal,) = (folder / "hunt").glob("*.jsonl")
    call("kubefault", "shrink", journal, "-o", "min.yaml", "--", *command)
    assert run("-p", "min.yaml", "--", *command).returncode == 123


def test_shards_split_the_work_and_report_joins_them(folder):
    command = script("get || exit; patiently 2")
    explore("-o", "whole", "--", *command)
    for index in range(3):
        explore("-o", f"shard-{index}", "--shard", f"{index}/3", "--", *command)
    shards = [f"shard-{index}" for index in range(3)]
    assert results(*shards) == results("whole") and len(results("shard-0")) < len(results("whole"))
    assert "only 2 of 3 shards" in call("kubefault", "report", *shards[:2], ok=False).stdout
    assert explore("-o", "half", "--shard", "1/2", "--", *script("patiently 2")).returncode == 0
    assert call("kubefault", "report", "half", ok=False).returncode == 1
    assert call("kubefault", "report", *shards, "--junit", "all.xml", ok=False).returncode == 1
    assert int(ElementTree.parse("all.xml").getroot().get("tests")) == len(results("whole"))
    explore("-o", "few", "--budget", 2, "--", *command)
    assert len(results("few")) == 2


def test_explore_hunts_for_a_seed():
    explore("-o", "hunt", "--rule", NOISE, "--probability", 0.2, "--seeds", 50, "--", *GET)
    (seed,) = (name for name, result in results("hunt").items() if result == "failed")
    assert run("-p", f"hunt/{seed}.yaml", "--", *GET).returncode == 1


def test_an_operator_is_explored_for_a_while(folder, namespace):
    example = ROOT / "tests/operator"
    flags = ["--for", "15s", "--before", f"{example}/reset {namespace}", "--check", f"{example}/check {namespace}"]
    explore("-o", "found", "--faults", "deaf-watch", *flags, "--", sys.executable, example / "mirror.py", namespace)
    assert results("found") == {"deaf-watch-watch-configmaps-1": "wrong"}


def test_ctrl_c_keeps_what_was_found_and_leaves_no_child(folder):
    command = script('if [ $KUBEFAULT_TRIAL = 2 ]; then trap "" TERM; echo $$ >pid; sleep 999; fi; get')
    os.mkfifo("pid")
    (folder / "tmp").mkdir()
    words = ["kubefault", "explore", "-o", "found", "--faults", "500,503"]
    with started(*words, "--", *command, env={"TMPDIR": str(folder / "tmp")}) as explorer:
        pid = int((folder / "pid").read_text())
        explorer.send_signal(signal.SIGINT)
        assert "1 failed" in read_until(explorer, "interrupted") and explorer.wait() == 130
    assert list(results("found").values()) == ["failed"] and list((folder / "tmp").iterdir()) == []
    with pytest.raises(ProcessLookupError):
        os.kill(pid, 0)


@pytest.mark.parametrize("no_colour", [{}, {"NO_COLOR": "1"}])
def test_a_terminal_gets_a_bar_with_the_time_left(no_colour):
    words = ["kubefault", "explore", "-o", "bar", "--faults", "500", "--", *GET]
    shown = call(sys.executable, "-c", f"import pty; pty.spawn({words!r})", env={"TERM": "xterm"} | no_colour).stdout
    assert re.search(r"\d/1 trials, .* left", shown) and ("\x1b[36m" in shown) != bool(no_colour)


def test_an_expect_fails_a_passing_command_and_says_why(folder):
    rule = "{name: busy, times: 2, fault: {status: 429}, expect: {honours-retry-after: true, recovered: 30s, fired: 2}}"
    assert run("--rule", rule, "--", *GET).returncode == 0
    # One curl that is given the address three times is one process that tries again at once.
    url = f'"$server{PODS}/box"'
    thrice = f'curl -sS --cacert "$KUBEFAULT_DIR/ca.crt" -H "Authorization: Bearer $TOKEN" {url} {url} {url}'
    hasty = call("kubefault", "run", "--rule", rule, "--journal", "j", "--", *script(thrice), ok=False)
    assert hasty.returncode == 123 and "after busy the client was expected to honour Retry-After" in hasty.stderr
    call("kubefault", "report", "j", "--junit", "j.xml")
    assert "Retry-After" in ElementTree.parse("j.xml").find(".//testcase[@name='busy']/failure").get("message")
    assert len(records(folder / "j", "request")) == 3


def test_a_search_whose_own_program_has_gone_says_so(folder):
    own = shutil.copy(shutil.which("kubefault"), folder)
    done = call(own, "explore", "-o", "found", "--", "sh", "-c", "rm -f kubefault; kubectl get namespaces", ok=False)
    assert done.returncode == 2
    assert "kubefault's own file was replaced or removed" in done.stderr
