"""Reports in a real browser, an XML parser and a terminal."""

import json
import shutil
import socket
from xml.etree import ElementTree

from harness import journals
from harness.cluster import PODS
from harness.proxy import GET
from harness.shell import ROOT, call, need

MARKUP = "</script><img src=x onerror=alert(1)>]]>&"


def browse(page, typed):
    need("chromium")
    seen = json.loads(call("node", ROOT / "tests/cluster/node/browse.js", shutil.which("chromium"), page, typed).stdout)
    assert seen["trouble"] == [] and seen["chosen"]["images"] == 0
    return seen


def test_markup_and_control_characters_stay_text(proxy, cluster, folder):
    rule = {
        "name": f"rule{MARKUP}\x1b[31m",
        "nth": 1,
        "fault": {"status": 500},
        "per": "object",
        "expect": {"recovered": "0s"},
    }
    proxy.rule(json.dumps(rule))
    host, port = proxy.status()["listen"].split(":")
    with proxy.tls().wrap_socket(socket.create_connection((host, port)), server_hostname=host) as raw:
        name = "%3Cimg%20src=x%20onerror=alert(2)%3E%1B%5B2J%00%0A%EF%BF%BF"
        raw.sendall(f"GET {PODS}/{name} HTTP/1.1\r\nHost: x\r\nUser-Agent: agent{MARKUP}\t\x9b2J\r\n\r\n".encode())
        assert b" 500 " in raw.recv(100)
    status = proxy.call("kubefault", "status").stdout
    proxy.call("kubefault", "stop")
    text = call("kubefault", "report", proxy.journal, "--html", "page.html", "--junit", "junit.xml").stdout

    xml = "".join(ElementTree.parse("junit.xml").getroot().itertext())
    page = browse(folder / "page.html", "onerror")["chosen"]["text"]
    for shown in (text, status, proxy.log.read_text(), xml, page):
        assert f"rule{MARKUP}\\u{{1b}}[31m" in shown and not set(shown) & set("\x1b\x00\x9b\uffff")
    for shown in (xml, page):
        assert f"agent{MARKUP}" in shown and "<img src=x onerror=alert(2)>\\u{1b}[2J" in shown


def test_the_page_tells_injected_from_real_and_links_retries(folder, cluster):
    cluster.add_node("dead", "unreachable", 1)
    script = f"{' '.join(GET)}; kubectl logs unreachable"
    call(
        "kubefault",
        "run",
        "--rule",
        "{times: 1, fault: {status: 429}}",
        "--journal",
        "j",
        "--",
        "sh",
        "-c",
        script,
        ok=False,
    )
    cluster.kubectl("delete", "pod/unreachable", "node/dead", "--force")
    call("kubefault", "report", "j", "--html", "page.html")
    seen = browse(folder / "page.html", "429")
    assert seen["loaded"]["text"].index("Verdicts") < seen["loaded"]["text"].index("Timeline")
    assert (
        seen["loaded"]["painted"] == ["ok", "injected", "real", "retry"] and "real" not in seen["filtered"]["painted"]
    )


def test_the_page_stays_small_and_filters_at_100000_requests(folder):
    journals.write(folder / "j", 100_000)
    call("kubefault", "report", "j", "--html", "page.html")
    seen = browse(folder / "page.html", "pod-975")
    assert "100000 of 100000 requests" in seen["loaded"]["text"] and seen["loaded"]["elements"] < 2000
    assert "100 of 100000 requests" in seen["filtered"]["text"] and seen["filtered"]["rows"] == 50
    assert "retry" in seen["chosen"]["painted"]
