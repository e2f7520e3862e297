"""Downloading the sandbox's programs, from a loopback mirror that is laid out as the real addresses are."""

import hashlib
import io
import os
import platform
import shlex
import shutil
import tarfile
import threading
from contextlib import ExitStack
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import pytest
import yaml

from harness.shell import call, free_port, started

ARCH = {"x86_64": "amd64", "aarch64": "arm64"}[platform.machine()]
INDEX = "raw.githubusercontent.com/kubernetes-sigs/controller-tools/HEAD/envtest-releases.yaml"
IN_ARCHIVE = ["etcd", "kube-apiserver", "kubectl"]


def stand_in(name):
    """A small file that runs the installed program."""
    return f'#!/bin/sh\nexec {shlex.quote(shutil.which(name))} "$@"\n'.encode()


class Mirror:
    def __init__(self, folder, url, requests):
        self.root, self.url, self.requests = folder / "mirror", url, requests
        self.cache = folder / "cache/kubefault/k8s"
        self.env = {"XDG_CACHE_HOME": str(folder / "cache"), "KUBEFAULT_MIRROR": url, "KUBEFAULT_OFFLINE": "0"}
        self.releases = {}

    def put(self, path, content):
        (self.root / path).parent.mkdir(parents=True, exist_ok=True)
        (self.root / path).write_bytes(content)

    def publish(self, version, programs=IN_ARCHIVE):
        packed = io.BytesIO()
        with tarfile.open(fileobj=packed, mode="w:gz") as archive:
            for name in programs:
                member = tarfile.TarInfo(f"controller-tools/envtest/{name}")
                member.size = len(stand_in(name))
                archive.addfile(member, io.BytesIO(stand_in(name)))
        name = f"envtest-v{version}-linux-{ARCH}.tar.gz"
        path = f"github.com/kubernetes-sigs/controller-tools/releases/download/envtest-v{version}/{name}"
        self.put(path, packed.getvalue())
        entry = {"hash": hashlib.sha512(packed.getvalue()).hexdigest(), "selfLink": f"https://{path}"}
        self.releases[f"v{version}"] = {name: entry}
        self.put(INDEX, yaml.safe_dump({"releases": self.releases}).encode())
        manager = f"dl.k8s.io/release/v{version}/bin/linux/{ARCH}/kube-controller-manager"
        self.put(manager, stand_in("kube-controller-manager"))
        self.put(f"{manager}.sha256", hashlib.sha256(stand_in("kube-controller-manager")).hexdigest().encode())

    def assets(self, *words, ok=True):
        return call("kubefault", "assets", *words, env=self.env, ok=ok)

    def kept(self):
        return sorted(path.name for path in self.cache.glob("*") if path.name != "lock")


@pytest.fixture
def mirror(folder):
    requests = []

    class Handler(SimpleHTTPRequestHandler):
        def log_message(self, *_):
            requests.append(self.path)

    with ThreadingHTTPServer(("127.0.0.1", 0), partial(Handler, directory=folder / "mirror")) as server:
        threading.Thread(target=server.serve_forever, args=[0.01]).start()
        mirror = Mirror(folder, f"http://127.0.0.1:{server.server_port}", requests)
        mirror.publish("1.34.1")
        yield mirror
        server.shutdown()


def test_the_programs_are_fetched_once_and_then_need_no_network(mirror):
    folder = Path(mirror.assets().stdout.strip())
    assert folder == mirror.cache / f"1.34.1-linux-{ARCH}"
    assert sorted(os.listdir(folder)) == ["etcd", "kube-apiserver", "kube-controller-manager", "kubectl"]
    assert call(folder / "etcd", "--version").stdout.startswith("etcd Version")
    mirror.requests.clear()
    assert mirror.assets().stdout == mirror.assets("--offline").stdout == f"{folder}\n"
    assert mirror.requests == []


def test_a_series_gives_its_newest_release_and_an_unknown_one_lists_them(mirror):
    for version in ("1.35.10", "1.35.2", "1.35.11-beta.0"):
        mirror.publish(version)
    assert "/1.35.10-linux" in mirror.assets("--version", "v1.35").stdout
    refusal = mirror.assets("--version", "1.3", ok=False).stderr
    assert "no release 1.3 " in refusal and "1.35.10, 1.35.2, 1.34.1" in refusal


def test_runs_that_share_a_cache_download_once(mirror):
    (mirror.cache / "partial").mkdir(parents=True)
    (mirror.cache / "partial/etcd").write_text("from a download that was killed")
    with ExitStack() as stack:
        runs = [stack.enter_context(started("kubefault", "assets", env=mirror.env)) for _ in range(4)]
        assert [run.wait() for run in runs] == [0] * 4
    assert sum(path.endswith(".tar.gz") for path in mirror.requests) == 1
    assert mirror.kept() == [f"1.34.1-linux-{ARCH}"]


@pytest.mark.parametrize("name", ["*.tar.gz", "kube-controller-manager"])
def test_a_bad_checksum_keeps_nothing(mirror, name):
    (path,) = mirror.root.rglob(name)
    path.write_bytes(path.read_bytes() + b"\n")
    done = mirror.assets(ok=False)
    assert done.returncode == 2 and f"{path.name} does not match its published checksum" in done.stderr
    assert mirror.kept() == []


def test_a_mirror_that_is_wrong_or_down_is_named_without_its_password(mirror):
    mirror.publish("1.34.1", ["etcd", "kubectl"])
    assert "it has no kube-apiserver" in mirror.assets(ok=False).stderr
    mirror.put(INDEX, b"<html>Please sign in</html>")
    assert "is not an index of envtest releases" in mirror.assets(ok=False).stderr
    down = f"127.0.0.1:{free_port()}"
    refusal = mirror.assets("--mirror", f"http://me:hunter2@{down}", ok=False).stderr
    assert f"cannot download http://{down}/" in refusal and "hunter2" not in refusal
    assert mirror.kept() == []


def test_a_machine_with_no_programs_gets_a_sandbox_unless_it_is_offline(mirror, folder):
    kubefault, env = shutil.which("kubefault"), mirror.env | {"PATH": str(folder / "empty")}
    command = ["--", shutil.which("kubectl"), "get", "serviceaccount", "default"]
    refused = call(kubefault, "run", "--sandbox", "--offline", *command, env=env, ok=False)
    assert refused.returncode == 125 and "--offline forbids a download" in refused.stderr
    assert "--offline forbids a download" in mirror.assets("--offline", ok=False).stderr
    assert mirror.requests == []
    assert "downloading Kubernetes 1.34.1" in call(kubefault, "run", "--sandbox", *command, env=env).stderr


def programs(folder, **scripts):
    """A folder of programs that note their start in `started`, and fail. Each says the version that it is given."""
    folder.mkdir()
    for name, version in scripts.items():
        path = folder / name.replace("_", "-")
        noted = f"echo {path} >>{folder.parent}/started"
        path.write_text(f'#!/bin/sh\n[ "$1" = --version ] && echo {version} && exit\n{noted}\nexit 1\n')
        path.chmod(0o755)
    return str(folder)


def test_envtests_programs_get_the_controller_manager_of_their_release(mirror, folder):
    version = call("kube-apiserver", "--version").stdout.split("v")[-1].strip()
    mirror.publish(version)
    (folder / "envtest").mkdir()
    for name in IN_ARCHIVE:
        (folder / "envtest" / name).symlink_to(shutil.which(name))
    unsuitable = programs(folder / "bin", etcd="3.3.25", kube_controller_manager="v1.20.0")
    env = mirror.env | {"KUBEBUILDER_ASSETS": str(folder / "envtest"), "PATH": unsuitable}
    words = [shutil.which("kubefault"), "run", "--sandbox"]
    command = ["--", shutil.which("kubectl"), "get", "serviceaccount", "default"]

    refused = call(*words, "--offline", *command, env=env, ok=False)
    assert refused.returncode == 125 and f"kubefault assets --version {version.rpartition('.')[0]}`" in refused.stderr
    assert "downloading the kube-controller-manager" in call(*words, *command, env=env).stderr
    assert [Path(path).name for path in mirror.requests] == [
        "kube-controller-manager.sha256",
        "kube-controller-manager",
    ]
    assert not (folder / "started").exists()
    # What is missing from that release's folder comes when it is asked for.
    assert len(os.listdir(mirror.assets("--version", version).stdout.strip())) == 4


@pytest.mark.parametrize("on_path", ["3.4.30", "3.6.0"])
def test_the_etcd_that_came_with_the_apiserver_is_used_on_every_run(mirror, folder, on_path):
    cached = Path(mirror.assets().stdout.strip())
    (cached / "etcd").write_text('#!/bin/sh\n[ "$1" = --version ] && echo 3.6.4\n')
    env = mirror.env | {"PATH": programs(folder / "bin", etcd=on_path)}
    said = call(shutil.which("kubefault"), "run", "--sandbox", "--", "true", env=env, ok=False).stderr
    assert f"{cached}/etcd ended" in said


def test_an_etcd_too_old_for_the_watch_cache_is_replaced_by_a_download(mirror, folder):
    old = programs(folder / "bin", etcd="3.4.30", kube_apiserver="v1.34.0", kube_controller_manager="v1.34.0")
    words = [shutil.which("kubefault"), "run", "--sandbox", "--", "true"]
    assert "downloading Kubernetes 1.34.1" in call(*words, env=mirror.env | {"PATH": old}, ok=False).stderr
    assert (folder / "started").read_text() == f"{old}/kube-apiserver\n"
