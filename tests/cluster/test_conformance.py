"""h2spec, an HTTP/2 conformance suite that we did not write, run directly and through the proxy."""

import re
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from harness.cluster import Cluster
from harness.proxy import Proxy
from harness.shell import call, need

MANUAL = Path(__file__).parents[2] / "docs/transparency.md"
# Some cases race the server's response, and a busy machine can miss h2spec's timeout.
TRIES = 5


def cases() -> list[str]:
    """Each case's name, such as http2/6.9.1/2, from h2spec's own listing."""
    names = []
    for suite in ["generic", "http2", "hpack"]:
        section = ""
        for line in call("h2spec", "--strict", "--dryrun", suite).stdout.splitlines():
            if heading := re.match(r" +([\d.]+)\. ", line):
                section = heading[1]
            elif case := re.match(r" +(\d+): ", line):
                names.append(f"{suite}/{section}/{case[1]}")
    return names


def result(port: int, case: str, timeout: int) -> str:
    target = ["--host", "127.0.0.1", "--port", port, "--tls", "--insecure", "--path", "/version"]
    output = call("h2spec", "--strict", "--timeout", timeout, *target, case, ok=False).stdout
    for word in ["passed", "skipped", "failed"]:
        if re.search(rf"^1 tests, .*\b1 {word}", output, re.MULTILINE):
            return word
    return f"no result: {output}"


def difference(case: str, direct_port: int, proxy_port: int) -> str | None:
    """Says how the case differs, unless the two give a result in common."""
    direct: set[str] = set()
    proxied: set[str] = set()
    for timeout in range(1, TRIES + 1):
        direct.add(result(direct_port, case, timeout))
        proxied.add(result(proxy_port, case, timeout))
        if direct & proxied & {"passed", "skipped", "failed"}:
            return None
    return f"directly {sorted(direct)}, through the proxy {sorted(proxied)}"


def test_h2spec_gives_no_result_through_the_proxy_that_it_does_not_give_directly(cluster: Cluster, proxy: Proxy):
    need("h2spec")
    port = int(proxy.status()["listen"].rpartition(":")[2])
    names = cases()
    assert f"{len(names)} cases" in MANUAL.read_text()
    # If h2spec could not reach a server at all, every case would fail alike.
    assert any(result(port, "generic/4/1", timeout) == "passed" for timeout in range(1, TRIES + 1))

    with ThreadPoolExecutor(8) as pool:
        found = pool.map(lambda case: difference(case, cluster.port, port), names)
    assert {case: how for case, how in zip(names, found, strict=True) if how} == {}
