"""The page of a search's results, in a real browser. One browser makes every visit, since starting it is slow."""

import json
import shutil

from harness import journals
from harness.shell import ROOT, call, need

MARKUP = "</script><img src=x onerror=alert(1)>]]>&"
LONG = "a-name-with-nowhere-to-break".replace("-", "_") * 6


def trial(name, result, **more):
    target = f"create secrets {name} #1"
    return {
        "name": name,
        "key": name,
        "fault": "500",
        "target": target,
        "result": result,
        "detail": "",
        "seconds": 1,
    } | more


def finding(name, id, result="wrong", **more):
    detail = f"the run ends with 2 Secrets {name}; without it, 1"
    files = {
        "journal": "run.jsonl",
        "profile": f"found/{name}.yaml",
        "repeat": f"kubefault run -p found/{name}.yaml -- {LONG}",
    }
    return trial(name, result, id=id, detail=detail, step="create", repeated=[2, 2], **files) | more


def known(id, key, reason):
    return {"id": id, "status": "bug", "reason": reason, "finding": "wrong: as before", "trial_key": key}


SEARCHES = {
    "usual": {
        "trials": [
            finding("alpha", "aaaa0001", ending="The command exited 0."),
            finding("bravo", "aaaa0001", repeated=None),
            finding("charlie", "bbbb0002", "stuck", detail=f"{MARKUP} {LONG}"),
            finding("delta", "cccc0003"),
            trial("echo", "survived"),
            trial("foxtrot", "not-reached", detail="passed"),
        ],
        "known": [
            known("cccc0003", "delta", MARKUP),
            known("dddd0004", "echo", "old"),
            known("eeee0005", "golf", "rare"),
        ],
        "not_run": [trial("golf", "")],
        "complete": False,
        "stopped_by": "budget",
    },
    "empty": {"trials": []},
    "flaky": {"trials": [trial("alpha", "flaky", detail="exit 1; but it did not happen again", journal="run.jsonl")]},
    "inconclusive": {"trials": [trial("alpha", "inconclusive", detail="the sandbox died")]},
    "large": {"trials": [finding("alpha", "aaaa0001"), *(trial(f"s{number}x", "survived") for number in range(4999))]},
}


def write_search(folder, results):
    folder.mkdir()
    journals.write(folder / "run.jsonl", 100, 1)
    restart = [("started", 1, 0), ("killed", 1, 0.03), ("started", 2, 0.04)]
    *records, end = (folder / "run.jsonl").read_text().splitlines()
    records += [json.dumps(journals.record("process", t, what=what, generation=n)) for what, n, t in restart]
    (folder / "run.jsonl").write_text("\n".join([*records, end, ""]))
    (folder / "alpha.yaml").write_text("rules: [{fault: eof}]\n")
    planned = len(results["trials"]) + len(results.get("not_run", []))
    whole = {"exploration": 2, "command": LONG, "done_shards": [0], "shards": 1, "planned": planned} | results
    (folder / "results.json").write_text(json.dumps(whole, indent=2))


def browse(visits):
    """What was seen on each visit: as the page loaded, and after each action."""
    need("chromium")
    script = ROOT / "tests/cluster/node/results.js"
    answer = json.loads(call("node", script, shutil.which("chromium"), input=json.dumps(list(visits.values()))).stdout)
    assert answer["trouble"] == []
    for look in (look for looks in answer["seen"] for look in looks):
        assert look["images"] == 0 and not look["scrollsSideways"] and look["contrast"] >= 4.5
    return dict(zip(visits, answer["seen"], strict=True))


def printed_names(text):
    """Each way in which the terminal names a trial or a finding."""
    lines = [line.strip() for line in text.splitlines()]
    names = [
        line
        for line in lines
        if line.startswith(("wrong: after", "stuck: after", "500 at", "survived ", "not reached "))
    ]
    return names + [line.split()[1].split("/")[-1] for line in lines if line.startswith(("id:", "profile:"))]


def keys(*names):
    return [{"key": name} for name in names]


def test_the_page(folder):
    urls, texts = {}, {}
    for name, results in SEARCHES.items():
        write_search(folder / name, results)
        texts[name] = call("kubefault", "report", name, "--html", f"{name}.html", ok=False).stdout
        # The page must work when it is sent alone.
        shutil.rmtree(folder / name)
        urls[name] = (folder / f"{name}.html").as_uri()
    names = printed_names(texts["usual"])
    assert len(names) == 9, names

    usual = urls["usual"]
    seen = browse(
        {
            "first": {"url": usual},
            "link": {"url": f"{usual}#bbbb"},
            "link to a trial": {"url": f"{usual}#trial-bravo"},
            "filter": {"url": usual, "actions": [{"filter": text} for text in [*names, "zulu"]]},
            "keyboard": {"url": usual, "actions": keys("Tab", "Tab", "Enter")},
            "timeline": {
                "url": usual,
                "actions": [{"click": "canvas"}, *keys(*"+++++", "f", "ArrowLeft", "ArrowRight")],
            },
            "narrow": {"url": f"{usual}#trial-bravo", "width": 400, "dark": True},
            "tablet": {"url": usual, "width": 768},
            "large": {"url": urls["large"], "actions": [{"filter": "s4321x"}]},
            **{name: {"url": f"{urls[name]}#trial-alpha"} for name in ("empty", "flaky", "inconclusive")},
        }
    )

    [first] = seen["first"]
    assert first["onScreen"][:4] == ["2 new", "1 known", "1 gone", "2 trials not covered"]
    listed = ["newaaaa0001", "newbbbb0002", "knowncccc0003", "gonedddd0004", "not checkedeeee0005"]
    assert [line[: len(start)] for line, start in zip(first["onScreen"][4:], listed, strict=False)] == listed
    for words in (
        "In a run with no fault: 1",
        "The command exited 0.",
        "The fault never fired",
        "rules: [{fault: eof}]",
    ):
        assert words in first["text"]
    assert "kubefault run -p alpha.yaml" in first["text"] and f"bug: {MARKUP}" in first["text"]
    assert "│ restart" in first["text"]

    [link] = seen["link"]
    assert link["focus"] == "bbbb0002" and "bbbb0002" in link["onScreen"][0]
    [link] = seen["link to a trial"]
    assert link["focus"] == "trial-bravo" and link["text"].count("100 of 100 requests") == 3

    _, *filtered, nothing = seen["filter"]
    for name, look in zip(names, filtered, strict=True):
        assert 1 <= len(look["trials"]) <= 2 and len(look["findings"]) <= 1, name
        assert look["matches"].endswith(f"and {len(look['trials'])} of 7 trials."), name
    assert (nothing["matches"], nothing["findings"], nothing["trials"]) == ("Nothing matches.", [], [])

    focus = [look["focus"] for look in seen["keyboard"]]
    assert focus[1] == "filter" and focus[3] == "aaaa0001"
    *_, zoomed, fault, before, back = seen["timeline"]
    assert zoomed["faultPixels"] > 0 and 'the trial\'s result is "wrong"' in fault["detail"]
    assert "pod-49" in before["detail"] and "pod-50: 500" in back["detail"]

    loaded, one = seen["large"]
    assert (len(loaded["trials"]), one["trials"]) == (5000, ["trial-s4321x"])
    for name, words in [("empty", "0 trials"), ("flaky", "did not happen again"), ("inconclusive", "the sandbox died")]:
        assert seen[name][0]["text"].startswith("Nothing could be judged") and words in seen[name][0]["text"]
