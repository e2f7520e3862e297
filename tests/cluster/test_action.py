"""The GitHub Action's shell steps, run as a runner would run them, and the CI script that they call."""

import hashlib
import os
import platform
import shutil
import sys
import tarfile
from pathlib import Path

import pytest
import tomllib
import yaml

from harness.proxy import GET
from harness.shell import ROOT, call, free_port, listens, started, until

ACTION = yaml.safe_load((ROOT / "action.yml").read_text())
STEPS = {step["name"]: step for step in ACTION["runs"]["steps"]}
PACKAGE = tomllib.loads((ROOT / "Cargo.toml").read_text())["workspace"]["package"]
ARCHIVE = f"kubefault-linux-{'arm64' if platform.machine() == 'aarch64' else 'amd64'}.tar.gz"
SCRIPT = ROOT / "examples/ci/kubefault-ci"


class Job:
    def __init__(self, folder, **env):
        self.files = {f"GITHUB_{name}": folder / name for name in ("ENV", "PATH", "OUTPUT", "STEP_SUMMARY")}
        self.env = {"GITHUB_ACTION_PATH": str(ROOT), "GITHUB_JOB": "e2e", "RUNNER_TEMP": str(folder)}
        self.env |= {"PATH": os.environ["PATH"], **env}
        self.outputs = {}

    def step(self, name, ok=True, **given):
        inputs = {key: spec["default"] for key, spec in ACTION["inputs"].items()} | given
        own = {key: inputs[value.split()[1].removeprefix("inputs.")] for key, value in STEPS[name]["env"].items()}
        for key, file in self.files.items():
            file.write_text("")
            own[key] = str(file)
        done = call("bash", "-eo", "pipefail", "-c", STEPS[name]["run"], env=self.env | own, ok=ok)
        self.env.update(line.split("=", 1) for line in self.written("ENV").splitlines())
        self.outputs.update(line.split("=", 1) for line in self.written("OUTPUT").splitlines())
        self.env["PATH"] = ":".join([*self.written("PATH").splitlines(), self.env["PATH"]])
        return done

    def written(self, name):
        return self.files[f"GITHUB_{name}"].read_text()


def write_program(path, body):
    path.parent.mkdir(exist_ok=True)
    path.write_text(f"#!/bin/sh\n{body}\n")
    path.chmod(0o755)


def publish(folder, version):
    """A release whose binary only says its version."""
    address = PACKAGE["repository"].removeprefix("https://")
    release = folder / "mirror" / address / f"releases/download/v{version}"
    release.mkdir(parents=True)
    write_program(folder / "made/kubefault", f"echo downloaded {version}")
    with tarfile.open(release / ARCHIVE, "w:gz") as archive:
        archive.add(folder / "made/kubefault", "kubefault")
    call(ROOT / "release/index", release)
    return release


@pytest.fixture
def runner(folder):
    """A job with a mirror and no kubefault. Its cargo only notes how it was called; tests/install runs the real one."""
    write_program(folder / "tools/rustup", "true")
    write_program(
        folder / "tools/cargo",
        f'echo "$RUSTUP_TOOLCHAIN|$RUSTFLAGS|$PWD|$*" >{folder}/built\n'
        'while [ "$1" != --root ]; do shift; done\n'
        'mkdir "$2/bin" && printf "#!/bin/sh\\necho built" >"$2/bin/kubefault"',
    )
    (folder / "mirror").mkdir()
    port = free_port()
    with started(sys.executable, "-m", "http.server", "--bind", "127.0.0.1", "--directory", "mirror", port):
        until(lambda: listens(port), "the mirror")
        yield Job(folder, PATH=f"{folder}/tools:/usr/bin:/bin", KUBEFAULT_MIRROR=f"http://127.0.0.1:{port}/")


def test_the_steps_pass_shellcheck():
    for step in STEPS.values():
        if "run" in step:
            call("shellcheck", "--shell=bash", "-", input=step["run"])


def test_it_downloads_its_own_release_or_the_one_that_is_asked_for(folder, runner):
    publish(folder, PACKAGE["version"])
    publish(folder, "9.9.9")
    runner.step("Install")
    assert call("kubefault", env=runner.env).stdout == f"downloaded {PACKAGE['version']}\n"
    runner.step("Install", version="v9.9.9")
    assert call("kubefault", env=runner.env).stdout == "downloaded 9.9.9\n"
    assert "this checkout is of" in runner.step("Install", version="8.8.8", ok=False).stderr
    assert not (folder / "built").exists()


@pytest.mark.parametrize("sums", ["", f"{hashlib.sha256().hexdigest()}  {ARCHIVE}\n"], ids=["unlisted", "wrong"])
def test_a_bad_checksum_installs_nothing(folder, runner, sums):
    (publish(folder, PACKAGE["version"]) / "SHA256SUMS").write_text(sums)
    done = runner.step("Install", ok=False)
    assert done.returncode == 1 and "does not have the checksum" in done.stderr
    assert not shutil.which("kubefault", path=runner.env["PATH"]) and not (folder / "built").exists()


def test_with_no_release_it_builds_and_not_as_the_caller_does(folder, runner):
    runner.env |= {"RUSTUP_TOOLCHAIN": "1.60", "RUSTFLAGS": "-Dwarnings"}
    assert "it is being built" in runner.step("Install").stderr
    assert call("kubefault", env=runner.env).stdout == "built\n"
    toolchain, flags, directory, arguments = (folder / "built").read_text().split("|")
    assert toolchain == PACKAGE["rust-version"] and flags == "" and not Path(directory).is_relative_to(folder)
    assert arguments.startswith(f"install --locked --path {ROOT} ")


def test_nothing_is_fetched_from_the_placeholder(folder, runner):
    shutil.copytree(ROOT / "release", "copy/release")
    Path("copy/Cargo.toml").write_text('version = "1.0.0"\nrepository = "https://127.0.0.1:1/OWNER/name"')
    write_program(folder / "tools/curl", f"touch {folder}/fetched; exit 1")
    runner.env |= {"GITHUB_ACTION_PATH": str(folder / "copy"), "KUBEFAULT_MIRROR": ""}
    assert "is a placeholder" in runner.step("Install").stderr
    assert (folder / "built").exists() and not (folder / "fetched").exists()


def test_a_job_can_start_and_finish_twice(folder, cluster):
    job = Job(folder)
    job.step("Check", step="Start")
    job.step("Install")
    job.step("Start", profile="etcd-leader-change", seed="7", rule="{name: '$(touch pwned)', fault: {delay: 1ms}}")
    assert "has a proxy already" in job.step("Start", ok=False).stderr
    assert "leader changed" in call(*GET, env=job.env, ok=False).stderr
    job.step("Finish")
    assert "    seed 7: 2 faults fired" in job.written("STEP_SUMMARY") and not (folder / "pwned").exists()
    assert job.env["KUBECONFIG"] == job.env["KUBEFAULT_DIRECT_KUBECONFIG"] == str(cluster.kubeconfig)
    first = dict(job.outputs)
    assert first["artifact"].startswith("kubefault-report-e2e-") and Path(first["folder"], "report.html").exists()

    job.step("Start", profile="lost-write")
    assert job.step("Finish", strict="True", ok=False).returncode == 123
    assert job.outputs["artifact"] != first["artifact"] and job.outputs["folder"] != first["folder"]


def test_a_job_that_had_no_kubeconfig_variable_is_not_left_with_an_empty_one(folder, cluster):
    (folder / ".kube").mkdir()
    shutil.copy(cluster.kubeconfig, folder / ".kube/config")
    job = Job(folder, HOME=str(folder), KUBECONFIG="")
    job.step("Start", strict="false")
    job.step("Finish", artifact="mine")
    assert job.env["KUBECONFIG"] == str(folder / ".kube/config") and job.outputs["artifact"] == "mine"


def test_a_job_runs_the_files_search_and_writes_its_summary(folder):
    (folder / "project").mkdir()
    search = {"command": GET, "faults": 500}
    (folder / "project/kubefault.yaml").write_text(yaml.safe_dump({"searches": {"get": search}}))
    job = Job(folder)
    assert job.step("Explore", search="get", budget="1", directory="project", ok=False).returncode == 1
    assert "## kubefault: 1 new finding" in job.written("STEP_SUMMARY")
    assert Path(job.outputs["folder"], "report.html").exists()


def test_a_step_out_of_place_says_so(folder):
    job = Job(folder)
    assert "write start, finish, explore or install" in job.step("Check", step="stop", ok=False).stderr
    assert "nothing to finish" in job.step("Finish", ok=False).stderr
    assert job.outputs == {}
    assert "nothing to finish" in call(SCRIPT, "finish", ok=False).stderr


def test_the_plain_ci_script(folder):
    rule = "{name: once, times: 1, fault: {status: 429}, expect: {fired: $1}}"
    script = f'eval "$($0 start --rule "{rule}")"; {" ".join(GET)} >/dev/null; $0 finish'
    assert "once (status 429 at request) fired 1 time: 1 recovered" in call("bash", "-ec", script, SCRIPT, 1).stdout
    assert sorted(os.listdir("kubefault-report")) == ["journal.jsonl", "junit.xml", "log", "report.html", "report.txt"]
    assert call("bash", "-ec", script, SCRIPT, 2, ok=False).returncode == 123
    assert call("bash", "-ec", script, SCRIPT, "bad", ok=False).returncode == 2
