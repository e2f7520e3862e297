"""The Python package, from its source. tests/install tries its wheel."""

import shutil
import sys
from xml.etree import ElementTree

import pytest

from harness.cluster import configmap
from harness.sandboxes import documents
from harness.shell import ROOT, call, listens, read_until, started, until

PYTEST = [sys.executable, "-m", "pytest", "-p", "kubefault.plugin"]


@pytest.fixture(autouse=True)
def suites(folder, monkeypatch):
    shutil.copytree(ROOT / "tests/python", folder, dirs_exist_ok=True)
    monkeypatch.setenv("PYTHONPATH", str(ROOT / "python"))
    monkeypatch.setenv("PYTEST_DISABLE_PLUGIN_AUTOLOAD", "1")


def test_the_fixtures_under_xdist_with_paths_too_long_for_a_socket():
    # The workers must not share the outer proxy, and must still pass through it.
    outer = ["kubefault", "run", "--strict", "--"]
    done = call(*outer, *PYTEST, "-p", "xdist.plugin", "-n2", f"--basetemp={'long' * 30}", "test_passing.py")
    assert "9 passed" in done.stdout and ": 0 faults fired" in done.stderr


def test_a_failure_says_why_and_how_to_repeat_it():
    call(*PYTEST, "--kubefault-seed=41", "--junit-xml=junit.xml", "test_failing.py", ok=False)
    said = {case.get("name"): "".join(case.itertext()) for case in ElementTree.parse("junit.xml").iter("testcase")}
    expected = {
        "test_assertion": [
            "seed 41: 1 fault fired",
            "(status 500 at request)",
            "--kubefault-seed=41",
            "kubefault report /",
        ],
        "test_unmatched": ["nothing matched the rule idle"],
        "test_no_traffic": ["no traffic went through the proxy"],
        "test_unmet": ["after once the client was expected to recover"],
        "test_bad_rule": ["did you mean `eof`"],
        "test_bad_option": ["the marker has no option `sead`"],
        "test_no_cluster": ["absent.yaml"],
        "test_two_clusters": ["add --kubefault-sandbox"],
    }
    assert said.keys() == expected.keys()
    for name, phrases in expected.items():
        for phrase in phrases:
            assert phrase in said[name], name
    journal = said["test_assertion"].rpartition("kubefault report ")[2].strip()
    assert "(status 500 at request) fired 1 time" in call("kubefault", "report", journal).stdout


def test_the_example_and_that_the_sandbox_is_reset_and_no_client_strays_from_it(folder):
    (folder / "applied.yaml").write_text(documents(configmap("applied", "default")))
    (folder / "pytest.ini").write_text("[pytest]\nkubefault_sandbox_options = --apply applied.yaml")
    shutil.copytree(ROOT / "examples/pytest", "example")
    assert "7 passed" in call(*PYTEST, ".", "../test_sandboxed.py", cwd="example").stdout


def test_a_test_written_for_the_released_fixture_passes_with_it_and_without(folder):
    (folder / "migrated").mkdir()
    shutil.copy("released/test_example.py", "migrated/test_migrated.py")
    done = call("kubefault", "run", "--", *PYTEST, "released", "migrated")
    assert "2 passed" in done.stdout and "2 faults fired" in done.stderr


def test_a_proxy_ends_with_a_process_that_is_killed(folder):
    script = (
        "import kubefault, pathlib\n"
        "with kubefault.serve(directory=pathlib.Path('proxy')) as proxy:\n"
        "    print(proxy.status()['listen'], flush=True)\n"
        "    proxy.wait_for_firing(timeout=200)"
    )
    with started(sys.executable, "-c", script) as process:
        port = int(read_until(process, "127.0.0.1:").rpartition(":")[2])
        assert listens(port)
        process.kill()
    until(lambda: not (folder / "proxy/kubeconfig").exists(), "the proxy to end")
