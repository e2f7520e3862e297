"""A search that lives in a project: kubefault.yaml, known findings, `repeat`, `init` and `--pause`."""

import json
import re
import shutil
import subprocess
from pathlib import Path

import jsonschema
import yaml

from harness.proxy import GET
from harness.search import contents
from harness.shell import ROOT, call, read_until, started

SCHEMA = json.loads((ROOT / "docs/kubefault.schema.json").read_text())


def kubefault(*words, **options):
    return call("kubefault", *words, ok=False, **options)


def ids(done):
    return re.findall(r"^ +id: +(\w+)$", done.stdout, re.MULTILINE)


def write_script(*bugs):
    """It gets three lists, and tries each again unless it is among `bugs`."""
    lines = ["set -e"]
    for kind in ("pods", "secrets", "services"):
        get = f"kubectl get --raw /api/v1/namespaces/default/{kind} >/dev/null"
        lines.append(get if kind in bugs else f"{get} || {get}")
    Path("gets.sh").write_text("\n".join(lines))


def test_a_team_accepts_two_bugs_meets_a_third_and_fixes_one(folder):
    call("git", "init", "-q")
    Path("kubefault.yaml").write_text("command: [sh, gets.sh]\nfaults: 500\n")
    write_script("pods", "secrets")
    found = kubefault("explore")
    assert found.returncode == 1, found.stderr
    pods, secrets = ids(found)
    call("kubefault", "accept", pods[:5], "--reason", "tracked in #41")
    call("kubefault", "accept", secrets, "--reason", "- meant", "--by-design")
    assert call("kubefault", "explore").stdout.endswith("No new findings, 2 known\n")
    assert call("git", "status", "--short").stdout.split()[1::2] == [
        "gets.sh",
        "kubefault.known.yaml",
        "kubefault.yaml",
    ]

    clone = folder / "clone"
    (clone / "deep").mkdir(parents=True)
    for name in ("gets.sh", "kubefault.yaml", "kubefault.known.yaml"):
        shutil.copy(name, clone)
    assert kubefault("repeat", pods, cwd=clone / "deep").returncode == 123

    write_script("secrets", "services")
    call("kubefault", "repeat", pods)
    third = kubefault("explore", "--summary", "summary.md", "-o", "out")
    assert third.returncode == 1 and len(ids(third)) == 1
    summary = Path("summary.md").read_text()
    assert "## kubefault: 1 new finding, 1 known, 1 gone" in summary and f"### Gone\n\n- `{pods}`" in summary

    Path("gets.sh").write_text("kubectl get --raw /version")
    untested = kubefault("repeat", pods)
    assert untested.returncode == 123 and "did not fire" in untested.stderr


def test_no_file_is_overwritten_and_nothing_judged_is_no_pass(folder):
    Path("kubefault.yaml").write_text(json.dumps({"command": GET, "faults": "500"}))
    Path("notes.md").write_text("mine")
    assert kubefault("explore", "--summary", "notes.md").returncode == kubefault("init").returncode == 2
    assert Path("notes.md").read_text() == "mine"
    assert kubefault("explore", "--budget", "0", "--summary", "summary.md").returncode == 2
    assert "Nothing could be judged" in Path("summary.md").read_text()

    [found] = ids(kubefault("explore", "--check", "true"))
    assert "was found with --check" in kubefault("accept", found, "--reason", "a").stderr


def test_the_schema_takes_the_campaigns_files_and_no_misspelt_key():
    validator = jsonschema.Draft7Validator(SCHEMA)
    for path in ROOT.glob("benches/targets/*/kubefault.yaml"):
        validator.validate(yaml.safe_load(path.read_text()))
    assert validator.is_valid({"faults": [500, "crash"], "jobs": 2, "searches": {"a": {"sandbox": None}}})
    for wrong in ({"sandbx": True}, {"faults": ["crush"]}, {"searches": {"a": {"budget": [1]}}}):
        assert not validator.is_valid(wrong)


def test_a_finding_has_its_log_in_the_page_and_can_be_looked_at_in_its_sandbox(folder):
    Path("apply.sh").write_text(
        "kubectl create secret generic db --from-literal=password=hunter2-hunter2\n"
        "echo the password is hunter2-hunter2\n"
        "kubectl create configmap settings || true\n"
    )
    search = {
        "sandbox": True,
        "command": "sh apply.sh",
        "faults": 500,
        "only": {"resource": "configmaps"},
        "patience": "1s",
    }
    Path("kubefault.yaml").write_text(yaml.safe_dump(search))
    [found] = ids(kubefault("explore", "-j", "1"))
    assert not [path for path, text in contents(folder / ".kubefault").items() if "hunter2" in text]
    page = Path(".kubefault/default/report.html").read_text()
    data = json.loads(re.findall(r'id="data">(.*?)</script>', page)[0])
    exhibit = data["trials"][0]["explanation"]["exhibit"]
    secret, hit = (pair["trial"] for pair in exhibit["writes"])
    [said] = [line for line in exhibit["log"] if line["text"].startswith("the password is")]
    assert secret["t"] < said["t"] and hit["isHit"] and not exhibit["objects"][0]["isInTrial"]
    assert any(version.startswith("Kubernetes: v1.") for version in data["versions"])

    with started("kubefault", "repeat", found, "--pause", stdin=subprocess.PIPE) as process:
        for moment, has_secret in [("are used again", False), ("paused after", True)]:
            printed = read_until(process, "Press Enter")
            assert moment in printed
            kubeconfig = re.findall(r"KUBECONFIG=(\S+)", printed)[0]
            assert (
                "secret/db" in call("kubectl", "--kubeconfig", kubeconfig, "get", "secrets", "-o", "name").stdout
            ) == has_secret
            process.stdin.write("\n")
            process.stdin.flush()
        read_until(process, f"{found} is still there")
        assert process.wait() == 123


def test_init_writes_a_charts_search_only_once_it_has_worked(folder):
    shutil.copytree(ROOT / "examples/chart", "charts/app")
    call("kubefault", "init")
    assert yaml.safe_load(Path("kubefault.yaml").read_text())["command"][:2] == ["helm", "upgrade"]
    jsonschema.validate(yaml.safe_load(Path("kubefault.yaml").read_text()), SCHEMA)

    (folder / "other/k8s").mkdir(parents=True)
    (folder / "other/k8s/a.yaml").write_text("{apiVersion: v1, kind: ConfigMap, metadata: {name: Not_A_Name}}")
    failed = kubefault("init", cwd="other")
    assert failed.returncode == 2 and '"Not_A_Name" is invalid' in failed.stderr
    assert not (folder / "other/kubefault.yaml").exists()
