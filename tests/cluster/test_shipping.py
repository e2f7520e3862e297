"""The action, compose file, sidecar and examples, run as far as they can be without GitHub, Docker or a kubelet."""

import json
import os
import re
import shlex
import shutil
import sys
from contextlib import ExitStack

import jsonschema
import pytest
import yaml

from harness.proxy import GET, records
from harness.shell import ROOT, TARGET, call, free_port, read_until, started, until

WHOAMI = "kubectl auth whoami -o jsonpath={..username}"


def test_the_plain_ci_script(folder):
    rule = "{name: once, times: 1, fault: {status: 429}, expect: {fired: $1}}"
    script = f'eval "$($0 start --rule "{rule}")"; {" ".join(GET)} >/dev/null; $0 finish'
    assert (
        "once (status 429 at request) fired 1 time: 1 recovered"
        in call("bash", "-ec", script, ROOT / "examples/ci/kubefault-ci", 1).stdout
    )
    assert sorted(os.listdir("kubefault-report")) == ["journal.jsonl", "junit.xml", "log", "report.html", "report.txt"]
    assert call("bash", "-ec", script, ROOT / "examples/ci/kubefault-ci", 2, ok=False).returncode == 123
    assert call("bash", "-ec", script, ROOT / "examples/ci/kubefault-ci", "bad", ok=False).returncode == 2


def test_the_actions_steps(folder, cluster):
    action = yaml.safe_load((ROOT / "action.yml").read_text())
    inputs = {name: spec["default"] for name, spec in action["inputs"].items()}
    inputs |= {"profile": "etcd-leader-change", "seed": "7", "rule": "{name: '$(touch pwned)', fault: {delay: 1ms}}"}
    job = {
        "GITHUB_ACTION_PATH": str(ROOT),
        "RUNNER_TEMP": str(folder),
        "GITHUB_ENV": "env",
        "GITHUB_STEP_SUMMARY": "summary",
    }

    def step(name):
        (found,) = (each for each in action["runs"]["steps"] if each["name"] == name)
        own = {key: inputs[value.split()[1].removeprefix("inputs.")] for key, value in found.get("env", {}).items()}
        call("shellcheck", "--shell=bash", "-", input=found["run"])
        (folder / "env").write_text("")
        call("bash", "-eo", "pipefail", "-c", found["run"], env=job | own)
        job.update(line.split("=", 1) for line in (folder / "env").read_text().splitlines())

    step("Install")
    step("Start")
    assert "leader changed" in call(*GET, env=job, ok=False).stderr
    step("Finish")
    assert "    seed 7: 2 faults fired" in (folder / "summary").read_text() and not (folder / "pwned").exists()
    assert (folder / "kubefault-report/report.html").exists() and job["KUBECONFIG"] == str(cluster.kubeconfig)


@pytest.mark.parametrize("target", ["kubefault", "kubefault-kind"])
def test_the_compose_services_own_command_lines(folder, cluster, target):
    words = ["docker-compose", "-f", ROOT / "docker-compose.yml", "--profile", "kind", "config", "--format", "json"]
    services = json.loads(call(*words).stdout)["services"]
    assert {port["host_ip"] for service in services.values() for port in service.get("ports", [])} == {"127.0.0.1"}
    ports = {fixed: str(free_port()) for fixed in ("16443", "6443", "2379", "2380")}
    env = {"PATH": f"{ROOT}/docker:{os.environ['PATH']}", "KUBEFAULT_DIR": str(folder / "state")}

    def command(name):
        """Only the addresses change: free ports, on loopback."""
        line = re.sub(r"\b\d{4,5}\b", lambda port: ports[port[0]], shlex.join(services[name]["command"]))
        entrypoint = ["kubefault"] if services[name]["build"]["dockerfile"] == "Dockerfile" else []
        return entrypoint + shlex.split(line.replace("//apiserver", "//localhost").replace("0.0.0.0", "127.0.0.1"))

    with ExitStack() as stack, open("log", "w") as log:
        call(*command("ca"), env=env)
        if target == "kubefault":
            call(*command("pki"), env=env)
            for name in ("apiserver", "etcd"):
                stack.callback(stack.enter_context(started(*command(name), stdout=log)).kill)
        else:
            shutil.copy(cluster.kubeconfig, "kind.kubeconfig")
        read_until(stack.enter_context(started(*command(target), env=env)), "export KUBECONFIG")
        call(*services[target]["healthcheck"]["test"][1:], env=env)
        host = {"KUBECONFIG": "kubeconfig"}
        until(lambda: "default" in call("kubectl", "get", "namespaces", env=host, ok=False).stdout, "the playground")
        call("kubefault", "switch", "etcd-leader-change", env=env)
        assert "leader changed" in call(*GET, env=host, ok=False).stderr


def test_the_sidecar_keeps_the_service_account_and_reloads(folder, cluster, namespace):
    manifest = ROOT / "examples/sidecar/pod.yaml"
    cluster.kubectl("label", "namespace", namespace, "pod-security.kubernetes.io/enforce=restricted")
    cluster.kubectl("create", "--validate=strict", "-n", namespace, "-f", manifest)
    _, profile, pod = yaml.safe_load_all(manifest.read_text())
    (sidecar,), (controller,) = pod["spec"]["initContainers"], pod["spec"]["containers"]

    run = folder / "run"
    account, mounted = run / "secrets/kubernetes.io/serviceaccount", run / "kubefault-profile/profile.yaml"
    account.mkdir(parents=True)
    mounted.parent.mkdir()
    mounted.write_text(profile["data"]["profile.yaml"])
    (account / "token").write_text(cluster.kubectl("create", "token", "controller", "-n", namespace).stdout)
    (account / "namespace").write_text(namespace)
    shutil.copy(cluster.ca.cert, account / "ca.crt")

    def inside(container, *words):
        """A mount namespace gives the container its /var/run and changes nothing on this machine."""
        env = {"KUBERNETES_SERVICE_HOST": "127.0.0.1", "KUBERNETES_SERVICE_PORT": cluster.port}
        env |= {entry["name"]: entry["value"] for entry in container["env"]}
        enter = ["unshare", "--map-root-user", "--mount", "sh", "-c", 'mount --bind "$0" /var/run && exec "$@"', run]
        return [*enter, "env", "-u", "KUBECONFIG", *(f"{name}={value}" for name, value in env.items()), *words]

    port = str(free_port())
    with started(*inside(sidecar, "kubefault", *(arg.replace("16443", port) for arg in sidecar["args"]))) as proxy:
        read_until(proxy, "export KUBECONFIG")
        assert "lost-reply" in call(*inside(sidecar, *sidecar["readinessProbe"]["exec"]["command"])).stdout
        assert call(*inside(controller, *WHOAMI.split())).stdout == f"system:serviceaccount:{namespace}:controller"
        written = yaml.safe_load((run / "kubefault/kubeconfig").read_text())
        assert (
            list(written["users"][0]["user"]) == ["tokenFile"]
            and written["contexts"][0]["context"]["namespace"] == namespace
        )

        (folder / "next").write_text("rules: [{fault: {status: 500}}]")
        (folder / "link").symlink_to(folder / "next")
        (folder / "link").replace(mounted)
        read_until(proxy, "switched to")
        assert "etcdserver" in call(*inside(controller, *GET), ok=False).stderr


def test_the_rust_example(namespace):
    assert "and yet it was applied" in call(TARGET / "debug/examples/kube_rs", namespace).stdout


def test_the_pytest_example(folder):
    shutil.copytree(ROOT / "examples/pytest", "example")
    assert "1 passed" in call("kubefault", "run", "--must-fire", "--", sys.executable, "-m", "pytest", "example").stdout


def test_a_controller_keeps_its_lease_under_one_profile_and_loses_it_under_the_other(proxy, namespace):
    flags = ["--controllers=ttl", "--secure-port=0", f"--leader-elect-resource-namespace={namespace}"]
    with started("kube-controller-manager", "--kubeconfig", proxy.kubeconfig, *flags) as controller:
        read_until(controller, "successfully acquired lease")
        proxy.switch(ROOT / "examples/leader-election/keep.yaml")
        # The sixth update comes after the renew deadline would have passed.
        proxy.wait_for("fault", rule="lease-error", n=6)
        until(lambda: len(records(proxy.journal, "request", verb="update", status=200, epoch=1)) >= 6, "renewals")
        assert controller.poll() is None
        proxy.switch(ROOT / "examples/leader-election/lose.yaml")
        read_until(controller, "leaderelection lost")
        assert controller.wait() != 0


def test_every_profile_names_the_schema_and_fits_it():
    schema = json.loads(call("kubefault", "schema").stdout)
    jsonschema.Draft7Validator.check_schema(schema)
    files = [
        *ROOT.glob("profiles/*.yaml"),
        *ROOT.glob("examples/findings/*.yaml"),
        *ROOT.glob("examples/leader*/*.yaml"),
    ]
    for file in files:
        named = re.match(r"# yaml-language-server: \$schema=(.*)", file.read_text())[1]
        assert (file.parent / named).resolve() == ROOT / "profiles/schema.json"
        jsonschema.validate(yaml.safe_load(file.read_text()), schema)
    call("kubefault", "check", *files)
    with pytest.raises(jsonschema.ValidationError):
        jsonschema.validate({"rules": [{"fault": "oef"}]}, schema)
