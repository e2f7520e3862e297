"""One seed, the same failures."""

import threading
from concurrent.futures import ThreadPoolExecutor

import pytest

from harness.cluster import PODS
from harness.proxy import GET, MODES, run

RULE = "{match: {resource: pods}, probability: 30%, fault: {status: 500}}"


def failures(proxy, cluster, *words):
    proxy.switch(*words)
    with proxy.http(cluster) as http:
        return [n for n in range(400) if http.get(f"{PODS}/box").status_code == 500]


def test_the_same_of_400_requests_fail_whatever_else_goes_on(proxy, cluster):
    alone = failures(proxy, cluster, "--seed", 7, "--rule", RULE)
    assert 90 <= len(alone) <= 150
    done = threading.Event()

    def noise(path):
        with proxy.http(cluster) as http:
            while not done.is_set():
                http.get(path)

    with ThreadPoolExecutor() as pool:
        noises = [pool.submit(noise, path) for path in ("/api/v1/nodes", "/version")]
        try:
            unrelated = "{match: {resource: nodes}, probability: 50%, fault: {status: 503}}"
            assert failures(proxy, cluster, "--seed", 7, "--rule", unrelated, "--rule", RULE) == alone
            assert proxy.status()["rules"][0]["firings"] > 0
        finally:
            done.set()
        assert [each.result() for each in noises] == [None, None]
    assert failures(proxy, cluster, "--seed", 8, "--rule", RULE) != alone
    assert failures(proxy, cluster, "--probability", 0, "--rule", RULE) == []


@pytest.mark.parametrize("mode", MODES)
def test_the_headline_command_fails_the_same_calls(mode):
    script = f'for i in 1 2 3; do {" ".join(GET)} 2>&1 >/dev/null | sed "s/^/$i /"; done'
    done = run("--mode", mode, "-p", "handshake-stall", "--probability", 0.3, "--seed", 7, "--", "sh", "-c", script)
    assert done.stdout == "2 Unable to connect to the server: net/http: TLS handshake timeout\n"
