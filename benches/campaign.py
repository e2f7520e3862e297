"""Searches a released program from its folder in benches/targets. Started by benches/campaign."""

import argparse
import os
import re
import shlex
import shutil
import subprocess
import sys
import time
from pathlib import Path
from tempfile import TemporaryDirectory

import yaml

from harness.search import findings, trials
from harness.shell import TARGET, call, isolate
from installing import Target, install, names

RESULTS = TARGET / "campaign"
# Every controller gets this many trials, and no other option. A time would cover less on a busier machine.
BUDGET = 100
KNOWN_FILE = "kubefault.known.yaml"
# A program that dials one of its pods, or its makers, must find no route there.
LOOPBACK_ONLY = ["unshare", "--net", "--map-root-user", "sh", "-c", 'ip link set lo up && exec sh -c "$0"']
COMMAND_MARK = "#   kubefault run --compare "


def profiles(target: Target) -> dict[str, Path]:
    """The bugs that are kept as profiles, by their names."""
    return {profile.stem: profile for profile in sorted(target.folder.glob("bugs/*.yaml"))}


def known_ids(target: Target) -> list[str]:
    path = target.folder / KNOWN_FILE
    if not path.exists():
        return []
    return [str(finding["id"]) for finding in yaml.safe_load(path.read_text())["findings"] or []]


def command_of(profile: Path) -> str:
    """The command that a kept bug gives in its comments."""
    (line,) = [line for line in profile.read_text().splitlines() if line.startswith(COMMAND_MARK)]
    return line.removeprefix("#").strip()


def check_out(target: Target) -> Path:
    """A copy of the target's folder to work in, where `package` leads to the package's files."""
    project = RESULTS / target.title / "project"
    shutil.copytree(target.folder, project, dirs_exist_ok=True)
    (project / "package").unlink(missing_ok=True)
    (project / "package").symlink_to(target.prefix / "files")
    return project


def run(target: Target, project: Path, line: str, output: Path) -> int:
    env = {
        **os.environ,
        **target.env,
        "PATH": f"{target.prefix}/bin:{os.environ['PATH']}",
        "PACKAGE": str(target.prefix / "files"),
        # pip compiled nothing, so without this every trial would compile each module that it imports.
        "PYTHONDONTWRITEBYTECODE": "",
    }
    with output.open("w") as log:
        words = [*LOOPBACK_ONLY, f"exec {line}"]
        return subprocess.call(words, cwd=project, env=env, stdin=subprocess.DEVNULL, stdout=log, stderr=log)


def search(target: Target, variant: str, options: str) -> None:
    project = check_out(target)
    # A stranger has no known findings, whose trials would go first.
    (project / KNOWN_FILE).unlink(missing_ok=True)
    folder = project.parent / (variant or "search")
    output = folder.with_suffix(".txt")
    places = shlex.join(["-o", str(folder), "--summary", str(folder.with_suffix(".md"))])
    began = time.monotonic()
    status = run(target, project, f"kubefault explore {variant} {places} {options}", output)
    minutes = (time.monotonic() - began) / 60
    if status not in (0, 1):
        sys.exit(f"the search of {target.title} failed:\n{output.read_text()}")

    tried = trials(folder)
    groups = {finding["id"]: finding for finding in reversed(findings(folder))}
    flaky = sum(trial["result"] == "flaky" for trial in tried)
    cells = [f"{target.title} {variant}".strip(), len(tried), f"{minutes:.1f}", len(groups), flaky]
    print(f"| {' | '.join(map(str, cells))} |", flush=True)
    for finding in groups.values():
        print(f"    {finding['id']} {finding['result']}: {finding['detail']}", flush=True)


def repeat(target: Target, bug: str, options: str) -> None:
    project = check_out(target)
    output = project.parent / f"repeat-{bug}.txt"
    if bug in profiles(target):
        line = command_of(profiles(target)[bug]).replace("--compare", f"--compare {options}", 1)
    else:
        line = f"kubefault repeat {bug} {options}"
    run(target, project, line, output)
    last_line = output.read_text().splitlines()[-1]
    print(f"| {target.title}/{bug} | {last_line} |", flush=True)


def keep(target: Target, finding: str, reason: str) -> None:
    """Adds a finding of the last search to the target's known ones, and saves its part of the summary."""
    project = check_out(target)
    # `accept` looks for a search's results in their default place.
    results = project / ".kubefault/default"
    results.parent.mkdir(exist_ok=True)
    results.unlink(missing_ok=True)
    results.symlink_to(project.parent / "search")
    call("kubefault", "accept", finding, "--reason", reason, cwd=project)
    # The numbered comments are for merges, which this file does not see.
    lines = (project / KNOWN_FILE).read_text().splitlines(keepends=True)
    (target.folder / KNOWN_FILE).write_text("".join(line for line in lines if not line.lstrip().startswith("#")))
    save_report(target, project.parent / "search.md", finding, finding, reason)


def report(target: Target, bug: str) -> None:
    """Has a search try a kept profile and nothing else, and saves its summary."""
    project = check_out(target)
    # The profile's own command stands in for the project's search.
    (project / "kubefault.yaml").unlink()
    (project / KNOWN_FILE).unlink(missing_ok=True)
    folder = project.parent / f"report-{bug}"
    summary = folder.with_suffix(".md")
    profile = profiles(target)[bug]
    searching = shlex.join(["explore", "--seeds", "1", "-o", str(folder), "--summary", str(summary)])
    status = run(
        target, project, command_of(profile).replace("run --compare", searching, 1), folder.with_suffix(".txt")
    )
    if status != 1:
        print(f"{target.title}/{bug} did not show; see {folder}.txt", flush=True)
        return
    (finding,) = findings(folder)
    comment = profile.read_text().partition(COMMAND_MARK)[0]
    reason = " ".join(line.removeprefix("# ") for line in comment.splitlines())
    save_report(target, summary, finding["id"], bug, reason)
    print(f"{target.title}/{bug}: {finding['detail']}", flush=True)


def save_report(target: Target, summary: Path, finding: str, name: str, reason: str) -> None:
    sections = summary.read_text().split("\n### ")
    (own,) = [section for section in sections if section.startswith(f"`{finding}`")]
    heading, _, body = own.partition("\n")
    body = body.partition("\nTo live with it")[0]
    (versions,) = [section for section in sections if section.startswith("Versions")]
    # The source that the summary names is this repository's.
    versions = re.sub(r"- Source: .*\n", "", versions)
    versions = versions.replace("- ", f"- Program: `{' '.join(target.packages)}`\n- ", 1)
    path = target.folder / f"reports/{name}.md"
    path.parent.mkdir(exist_ok=True)
    path.write_text(f"### {heading}\n\nThe cause, model-labelled: {reason}\n{body}\n### {versions}")


def make_parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(prog="benches/campaign", epilog=f"The targets are {', '.join(names())}.")
    actions = parser.add_subparsers(dest="action", required=True)
    installing = actions.add_parser("install", help="only install a program")
    installing.add_argument("what", metavar="TARGET")
    searching = actions.add_parser("search", help="search a program; other options go to explore")
    searching.add_argument("what", metavar="TARGET[/SEARCH]")
    searching.add_argument("--whole", action="store_true", help="run the whole plan, with no budget and no narrowing")
    repeating = actions.add_parser("repeat", help="count how often a kept finding shows; other options go to kubefault")
    repeating.add_argument("what", metavar="TARGET[/NAME or /ID]")
    repeating.add_argument("--runs", type=int, default=10)
    keeping = actions.add_parser("keep", help="keep a finding of the last search, with a report")
    keeping.add_argument("what", metavar="TARGET/ID")
    keeping.add_argument("reason", help="its cause in the program's source")
    reporting = actions.add_parser("report", help="write the report of a bug that is kept as a profile")
    reporting.add_argument("what", metavar="TARGET[/NAME]")
    for action in (installing, searching, repeating, keeping, reporting):
        action.add_argument("--old", action="store_true", help="take the version from before the fixes in pairs.toml")
    return parser


def main() -> None:
    parser = make_parser()
    args, passed_on = parser.parse_known_args()
    if passed_on and args.action in ("install", "keep", "report"):
        parser.error(f"unrecognized arguments: {shlex.join(passed_on)}")

    name, _, only = args.what.partition("/")
    if name not in names():
        parser.error(f"there is no target {name}; choose from {', '.join(names())}")
    target = Target.read(name).old() if args.old else Target.read(name)
    if target is None:
        parser.error(f"pairs.toml has no old version of {name}")
    if args.action == "keep":
        keep(target, only, args.reason)
        return
    parts = target.parts or {"": f"--budget {BUDGET}"}
    choices = list(parts)
    if args.action == "repeat":
        choices = [*profiles(target), *known_ids(target)]
    elif args.action == "report":
        choices = list(profiles(target))
    if only and only not in choices:
        parser.error(f"{name} has no {only}; choose from {', '.join(choices)}")
    chosen = [only] if only else choices

    install(target)
    with TemporaryDirectory() as home:
        isolate(Path(home))
        if args.action == "search":
            print("| Search | Trials | Minutes | Findings | Flaky |\n" + "|---" * 5 + "|")
            for each in chosen:
                part = "" if args.whole else parts[each]
                search(target, each, f"{part} {shlex.join(passed_on)}")
        elif args.action == "repeat":
            print("| Finding | Shown |\n|---|---|")
            for each in chosen:
                repeat(target, each, f"--runs {args.runs} {shlex.join(passed_on)}")
        elif args.action == "report":
            for each in chosen:
                report(target, each)


if __name__ == "__main__":
    main()
