"""Installs the released program that a folder in benches/targets names."""

import json
import os
import shlex
import shutil
import sys
from dataclasses import dataclass, field, replace
from pathlib import Path
from tempfile import TemporaryDirectory

import tomllib

from harness.shell import ROOT, call

TARGETS = ROOT / "benches/targets"
PAIRS = ROOT / "benches/pairs.toml"
INSTALLED = Path(os.environ.get("KUBEFAULT_TOOLS", Path.home() / ".cache/kubefault-tools")) / "campaign"
# A search mostly waits, so it gains little from optimised code, which takes much longer to compile.
GO_FLAGS = ["-gcflags=all=-N -l -dwarf=false", "-ldflags=-s -w"]
# Every trial starts a JVM, so these trade its top speed for a cheaper start.
JVM_FLAGS = ["-XX:TieredStopAtLevel=1", "-XX:+UseSerialGC"]
MAVEN_CLASSPATH = [
    "org.apache.maven.plugins:maven-dependency-plugin:3.8.1:build-classpath",
    "-Dmdep.outputFile=classpath",
]


@dataclass
class Target:
    name: str
    # For each named search in its kubefault.yaml, the options that choose its part of the plan.
    parts: dict[str, str] = field(default_factory=dict)
    conda: list[str] = field(default_factory=list)
    pypi: list[str] = field(default_factory=list)
    # NAME==VERSION on PyPI, for a project whose chart and examples are only in its source archive.
    sdist: str = ""
    # MODULE@VERSION. If the folder has a go.mod, its main package is built in place of the module's.
    go: str = ""
    # The folder of the module's main package, if that is not its root.
    main: str = ""
    # What the built program is called, if that is not the target's name.
    program: str = ""
    # GROUP:ARTIFACT:VERSION of a framework. The folder's pom.xml builds a small operator on it.
    maven: str = ""
    # NAME@VERSION of a framework. The folder's Cargo.toml builds a small operator on it.
    crate: str = ""
    # A shell command to run among the package's files, once they are installed.
    prepare: str = ""
    env: dict[str, str] = field(default_factory=dict)
    # Whether this is the version from before the fixes in pairs.toml.
    is_old: bool = False

    @staticmethod
    def read(name: str) -> "Target":
        data = tomllib.loads((TARGETS / name / "target.toml").read_text())
        return Target(name, **data)

    def old(self) -> "Target | None":
        for pair in tomllib.loads(PAIRS.read_text())["pair"]:
            if pair["target"] == self.name and self.go:
                return replace(self, go=pair["old"], is_old=True)
            if pair["target"] == self.name:
                return replace(self, pypi=pair["old"], is_old=True)
        return None

    @property
    def title(self) -> str:
        return f"{self.name}-old" if self.is_old else self.name

    @property
    def folder(self) -> Path:
        return TARGETS / self.name

    @property
    def prefix(self) -> Path:
        return INSTALLED / self.title

    @property
    def packages(self) -> list[str]:
        return [
            *self.conda,
            *self.pypi,
            *self.sdist.split(),
            *self.go.split(),
            *self.maven.split(),
            *self.crate.split(),
        ]


def names() -> list[str]:
    return sorted(path.parent.name for path in TARGETS.glob("*/target.toml"))


def install(target: Target) -> None:
    """Leaves the programs in bin under the target's prefix, and the package's other files in `files`."""
    prefix = target.prefix
    stamp = prefix / "installed"
    wanted = json.dumps([*target.packages, target.prepare])
    if stamp.exists() and stamp.read_text() == wanted:
        return
    print(f"installing {target.title}", file=sys.stderr)
    shutil.rmtree(prefix, ignore_errors=True)
    if target.conda:
        conda = shutil.which("micromamba") or shutil.which("mamba") or "conda"
        call(conda, "create", "-y", "-q", "-p", prefix, "--override-channels", "-c", "conda-forge", *target.conda)
    if target.sdist:
        install_with_pip(prefix, [target.sdist])
        unpack_sdist(prefix, target.sdist)
    elif target.pypi:
        install_with_pip(prefix, target.pypi)
        packages = call(prefix / "bin/python", "-c", "import site; print(site.getsitepackages()[0])").stdout.strip()
        (prefix / "files").symlink_to(packages)
    elif target.go:
        build_go(target)
    elif target.maven:
        build_java(target)
    elif target.crate:
        build_rust(target)
    else:
        (prefix / "files").symlink_to(prefix)
    if target.prepare:
        call("sh", "-c", target.prepare, cwd=prefix / "files")
    stamp.write_text(wanted)


def install_with_pip(prefix: Path, requirements: list[str]) -> None:
    python = prefix / "bin/python"
    if not python.exists():
        call(sys.executable, "-m", "venv", prefix)
    call(python, "-m", "pip", "install", "-q", "--no-compile", *requirements)


def unpack_sdist(prefix: Path, requirement: str) -> None:
    name = requirement.partition("==")[0]
    with TemporaryDirectory() as folder:
        download = ["download", "-q", "--no-deps", "--no-binary", name, "-d", folder, requirement]
        call(prefix / "bin/python", "-m", "pip", *download)
        (archive,) = Path(folder).iterdir()
        (prefix / "files").mkdir()
        call("tar", "-xf", archive, "-C", prefix / "files", "--strip-components=1", "--no-same-owner")


def build_go(target: Target) -> None:
    """Builds in a copy of the module, since `go install` refuses one whose go.mod replaces anything."""
    files = target.prefix / "files"
    env = {"CGO_ENABLED": "0", **target.env}
    target.prefix.mkdir(parents=True, exist_ok=True)
    module = json.loads(call("go", "mod", "download", "-json", target.go, cwd=target.prefix, env=env).stdout)
    shutil.copytree(module["Dir"], files)
    call("chmod", "-R", "u+w", files)
    # A module's archive leaves out the modules inside it, so their published versions stand in.
    for each in json.loads(call("go", "mod", "edit", "-json", cwd=files, env=env).stdout).get("Replace") or []:
        if "Version" not in each["New"] and not (files / each["New"]["Path"] / "go.mod").exists():
            call("go", "mod", "edit", "-dropreplace", each["Old"]["Path"], cwd=files, env=env)
    source = target.folder if (target.folder / "go.mod").exists() else files
    program = target.prefix / "bin" / (target.program or target.name)
    call("go", "build", "-mod=mod", *GO_FLAGS, "-o", program, f"./{target.main}", cwd=source, env=env)


def build_java(target: Target) -> None:
    files = shutil.copytree(target.folder, target.prefix / "files")
    call("mvn", "--batch-mode", "--quiet", "compile", *MAVEN_CLASSPATH, cwd=files)
    classpath = f"{files}/target/classes:{(files / 'classpath').read_text()}"
    program = target.prefix / "bin" / target.name
    program.parent.mkdir()
    program.write_text(f"#!/bin/sh\nexec {shlex.join(['java', *JVM_FLAGS, '-cp', classpath, 'Main'])}\n")
    program.chmod(0o755)


def build_rust(target: Target) -> None:
    files = shutil.copytree(target.folder, target.prefix / "files")
    with TemporaryDirectory() as built:
        call("cargo", "install", "--debug", "--path", files, "--root", target.prefix, "--target-dir", built)
