"""Installs a released program from its folder in benches/targets, and searches it. Started by benches/campaign."""

import argparse
import json
import os
import shlex
import shutil
import subprocess
import sys
import time
from dataclasses import dataclass, field
from pathlib import Path, PurePosixPath
from tempfile import TemporaryDirectory

import tomllib

from harness.search import findings, trials
from harness.shell import ROOT, TARGET, call, isolate

TARGETS = ROOT / "benches/targets"
RESULTS = TARGET / "campaign"
INSTALLED = Path(os.environ.get("KUBEFAULT_TOOLS", Path.home() / ".cache/kubefault-tools")) / "campaign"
# A program that dials one of its pods, or its makers, must find no route there.
LOOPBACK_ONLY = ["unshare", "--net", "--map-root-user", "sh", "-c", 'ip link set lo up && exec sh -c "$0"']
# A search mostly waits, so it gains nothing from optimised code, which takes much longer to compile.
GO_FLAGS = ["-gcflags=all=-N -l -dwarf=false", "-ldflags=-s -w"]
COMMAND_MARK = "#   kubefault run --compare "


@dataclass
class Target:
    name: str
    # For each search in its kubefault.yaml, the options that choose the part of the plan that campaign.md reports.
    parts: dict[str, str]
    conda: list[str] = field(default_factory=list)
    pypi: list[str] = field(default_factory=list)
    # MODULE@VERSION. If the folder has a go.mod, its main package is built in place of the module's.
    go: str = ""
    # The folder of the module's main package, if that is not its root.
    main: str = ""
    # A program that listens on a fixed port can run only one trial at a time.
    jobs: int = 3
    env: dict[str, str] = field(default_factory=dict)

    @staticmethod
    def read(name: str) -> "Target":
        data = tomllib.loads((TARGETS / name / "target.toml").read_text())
        return Target(name, **data)

    @property
    def folder(self) -> Path:
        return TARGETS / self.name

    @property
    def prefix(self) -> Path:
        return INSTALLED / self.name

    def main_package(self) -> str:
        module, version = self.go.split("@")
        return f"{PurePosixPath(module, self.main)}@{version}"

    def bugs(self) -> dict[str, Path]:
        return {profile.stem: profile for profile in sorted(self.folder.glob("bugs/*.yaml"))}

    def lines_of_setup(self) -> int:
        lines = "".join((self.folder / name).read_text() for name in ("target.toml", "kubefault.yaml")).splitlines()
        return sum(1 for line in lines if line and not line.startswith("#"))


def names() -> list[str]:
    return sorted(path.parent.name for path in TARGETS.glob("*/target.toml"))


def command_of(profile: Path) -> str:
    """The command that a kept bug gives in its comments."""
    (line,) = [line for line in profile.read_text().splitlines() if line.startswith(COMMAND_MARK)]
    return line.removeprefix("#").strip()


def install(target: Target) -> None:
    """Leaves the programs in bin under the target's prefix, and links `files` to the package's other files."""
    prefix = target.prefix
    stamp = prefix / "installed"
    wanted = json.dumps([target.conda, target.pypi, target.go])
    if stamp.exists() and stamp.read_text() == wanted:
        return
    print(f"installing {target.name}", file=sys.stderr)
    shutil.rmtree(prefix, ignore_errors=True)
    if target.conda:
        conda = shutil.which("micromamba") or shutil.which("mamba") or "conda"
        call(conda, "create", "-y", "-q", "-p", prefix, "--override-channels", "-c", "conda-forge", *target.conda)
        if not target.pypi:
            (prefix / "files").symlink_to(prefix)
    if target.pypi:
        python = prefix / "bin/python"
        if not python.exists():
            call(sys.executable, "-m", "venv", prefix)
        call(python, "-m", "pip", "install", "-q", "--no-compile", *target.pypi)
        packages = call(python, "-c", "import site; print(site.getsitepackages()[0])").stdout.strip()
        (prefix / "files").symlink_to(packages)
    if target.go:
        package = "." if (target.folder / "go.mod").exists() else target.main_package()
        go_env = {"GOBIN": str(prefix / "bin"), "CGO_ENABLED": "0"}
        call("go", "install", *GO_FLAGS, package, cwd=target.folder, env=go_env)
        module = json.loads(call("go", "mod", "download", "-json", target.go, cwd=prefix).stdout)
        (prefix / "files").symlink_to(module["Dir"])
    stamp.write_text(wanted)


def run(target: Target, line: str, output: Path) -> int:
    """Runs a shell command in the target's folder, where `package` leads to the package's files. Returns its status."""
    package = target.folder / "package"
    package.unlink(missing_ok=True)
    package.symlink_to(target.prefix / "files")
    env = {
        **os.environ,
        **target.env,
        "PATH": f"{target.prefix}/bin:{os.environ['PATH']}",
        "PACKAGE": str(target.prefix / "files"),
        # pip compiled nothing, so without this every trial would compile each module that it imports.
        "PYTHONDONTWRITEBYTECODE": "",
    }
    output.parent.mkdir(parents=True, exist_ok=True)
    with output.open("w") as log:
        words = [*LOOPBACK_ONLY, f"exec {line}"]
        return subprocess.call(words, cwd=target.folder, env=env, stdin=subprocess.DEVNULL, stdout=log, stderr=log)


def search(target: Target, name: str, options: str) -> None:
    folder = RESULTS / target.name / name
    output = folder.with_suffix(".txt")
    line = f"kubefault explore {name} -o {shlex.quote(str(folder))} {options}"
    began = time.monotonic()
    status = run(target, line, output)
    minutes = (time.monotonic() - began) / 60
    if status not in (0, 1):
        sys.exit(f"the search failed:\n{output.read_text()}")
    if "--dry-run" in options:
        print(output.read_text())
        return

    tried = trials(folder)
    groups = {finding["id"]: finding for finding in reversed(findings(folder))}
    flaky = sum(trial["result"] == "flaky" for trial in tried)
    cells = [f"{target.name}/{name}", target.lines_of_setup(), len(tried), f"{minutes:.1f}", len(groups), flaky]
    print(f"| {' | '.join(map(str, cells))} |", flush=True)
    for finding in groups.values():
        print(f"    {finding['name']}: {finding['result']}: {finding['detail']}", flush=True)


def repeat(target: Target, name: str, options: str) -> None:
    output = RESULTS / target.name / f"repeat-{name}.txt"
    command = command_of(target.bugs()[name]).replace("--compare", f"--compare {options}", 1)
    run(target, command, output)
    last_line = output.read_text().splitlines()[-1]
    print(f"| {target.name}/{name} | {last_line} |", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(prog="benches/campaign", epilog=f"The targets are {', '.join(names())}.")
    actions = parser.add_subparsers(dest="action", required=True)
    actions.add_parser("install", help="only install a program").add_argument("what", metavar="TARGET")
    searching = actions.add_parser("search", help="search a program; other options go to explore")
    searching.add_argument("what", metavar="TARGET[/SEARCH]")
    searching.add_argument("--whole", action="store_true", help="run the whole plan, and not the target's part of it")
    searching.add_argument("-j", "--jobs", type=int)
    repeating = actions.add_parser("repeat", help="count how often a kept bug shows; other options go to run")
    repeating.add_argument("what", metavar="TARGET[/BUG]")
    repeating.add_argument("--runs", type=int, default=10)
    args, passed_on = parser.parse_known_args()
    if passed_on and args.action == "install":
        parser.error(f"unrecognized arguments: {shlex.join(passed_on)}")

    name, _, only = args.what.partition("/")
    if name not in names():
        parser.error(f"there is no target {name}; choose from {', '.join(names())}")
    target = Target.read(name)
    choices = list(target.bugs() if args.action == "repeat" else target.parts)
    if only and only not in choices:
        parser.error(f"{name} has no {only}; choose from {', '.join(choices)}")
    chosen = [only] if only else choices

    install(target)
    with TemporaryDirectory() as home:
        isolate(Path(home))
        if args.action == "search":
            print("| Search | Lines of set-up | Trials | Minutes | Findings | Flaky |\n" + "|---" * 6 + "|")
            for each in chosen:
                part = "" if args.whole else target.parts[each]
                search(target, each, f"--jobs {args.jobs or target.jobs} {part} {shlex.join(passed_on)}")
        elif args.action == "repeat":
            print("| Bug | Shown |\n|---|---|")
            for each in chosen:
                repeat(target, each, f"--runs {args.runs} {shlex.join(passed_on)}")


if __name__ == "__main__":
    main()
