"""Switching, identity and secrets, with real clients."""

import json
import socket
import ssl
import sys
from contextlib import ExitStack, suppress

import httpx
import pytest
from prometheus_client.parser import text_string_to_metric_families

from harness import pki
from harness.cluster import PODS
from harness.proxy import GET, run, serving
from harness.shell import call, free_port, read_until, started, until

WHOAMI = ["auth", "whoami", "-o", "jsonpath={.status.userInfo.username}"]


def test_a_log_that_its_http1_client_leaves_was_ended_by_the_client(cluster, proxy):
    with proxy.http(cluster, http2=False) as http, http.stream("GET", f"{PODS}/box/log?follow=true") as log:
        next(log.iter_raw())
    assert proxy.wait_for("request")["ended_by"] == "client"


def test_one_failed_probe_does_not_turn_http2_off(cluster, proxy, folder):
    proxy.rule("{times: 1, fault: {alert: internal-error}}")
    with serving(folder / "second", "--kubeconfig", proxy.kubeconfig, "--wait-for-upstream", "1m") as second:
        assert second.http(cluster).get("/version").http_version == "HTTP/2"


def test_an_http_1_0_response_can_be_rechunked(folder):
    (folder / "file").write_text("0123456789")
    with started(sys.executable, "-m", "http.server", "--bind", "127.0.0.1", port := free_port()):
        flags = ["--upstream", f"http://127.0.0.1:{port}", "--wait-for-upstream", "1m", "--must-fire"]
        done = run(*flags, "--rule", "{fault: {rechunk: 3}}", "--", "kubectl", "get", "--raw", "/file")
    assert (done.returncode, done.stdout) == (0, "0123456789")


def test_switch_cuts_an_open_log_and_none_heals(either):
    with started("kubectl", "logs", "-f", "box", env=either.env) as logs:
        read_until(logs, "line 6")
        either.switch("midstream-eof")
        read_until(logs, "unexpected EOF")
    bad = either.call("kubefault", "switch", "--rule", "{fault: eoff}", ok=False)
    assert bad.returncode == 2 and "did you mean `eof`?" in bad.stderr
    assert either.call(*GET, ok=False).returncode == 1
    either.switch("none")
    either.call(*GET)


@pytest.mark.parametrize("profile", ["handshake-stall", "h2-connection-lost"])
def test_switch_releases_what_was_held(either, profile):
    either.switch(profile)
    with started(*GET, env=either.env) as held:
        either.wait_for("fault")
        either.switch("none")
        read_until(held, "PodList")


def test_control_answers_while_hundreds_are_stalled(proxy):
    proxy.switch("handshake-stall")
    host, port = proxy.status()["listen"].split(":")
    with ExitStack() as stack:
        tls = proxy.tls()
        for _ in range(400):
            plain = socket.create_connection((host, int(port)))
            plain.setblocking(False)
            held = stack.enter_context(tls.wrap_socket(plain, server_hostname=host, do_handshake_on_connect=False))
            with suppress(ssl.SSLWantReadError):
                held.do_handshake()
        until(lambda: proxy.status()["rules"][0]["firings"] == 400, "every handshake to stall")
        assert proxy.status()["open_connections"] == 400
    until(lambda: proxy.status()["open_connections"] == 0, "the clients' leaving to be noticed")


def test_the_proxy_lends_no_credentials(proxy, cluster, folder):
    url = f"https://{proxy.status()['listen']}{PODS}"
    assert proxy.call("kubectl", *WHOAMI).stdout == "kubernetes-admin"
    refused = httpx.get(url, verify=proxy.tls())
    assert refused.status_code == 403 and "system:anonymous" in refused.text

    impostor = pki.issue(folder / "ca2", "/CN=kubernetes", pki.CA, None)
    for issuer in (impostor, cluster.ca):
        alike, tls = pki.issue(folder / "alike", pki.ADMIN, pki.CLIENT, issuer), proxy.tls()
        tls.load_cert_chain(alike.cert, alike.key)
        with pytest.raises(httpx.TransportError):
            httpx.get(url, verify=tls)
    until(lambda: proxy.log.read_text().count("refused a client certificate") == 2, "the log to say why")


def test_no_secret_reaches_the_journal_the_log_or_a_report(folder, cluster):
    config = cluster.write_kubeconfig(folder / "config", user={"token": cluster.token})
    with serving(folder, "--kubeconfig", config, "--rule", "{fault: {delay: 1ms}}") as proxy:
        assert proxy.call("kubectl", *WHOAMI).stdout == "token-user"
        assert proxy.call("kubectl", "exec", "box", "--", "echo", "hunter2").stdout == "hunter2\n"
    page = call("kubefault", "report", proxy.journal, "--json", "--html", "/dev/stdout").stdout
    for text in (proxy.journal.read_text(), proxy.log.read_text(), page):
        assert "pods/exec" in text and cluster.token not in text and "hunter2" not in text


def test_generated_certificates_pass_strict_verification(proxy, folder):
    address = proxy.status()["listen"]
    (folder / "served.crt").write_text(ssl.get_server_certificate(("127.0.0.1", int(address.split(":")[1]))))
    strict = ["-x509_strict", "-purpose", "sslserver", "-verify_ip", "127.0.0.1", "-check_ss_sig"]
    assert "OK" in call("openssl", "verify", *strict, "-CAfile", proxy.dir / "ca.crt", "served.crt").stdout


def test_an_existing_rsa_ca_can_sign(folder, cluster):
    with serving(folder, "--ca-cert", cluster.ca.cert, "--ca-key", cluster.ca.key, "--san", "extra.invalid") as proxy:
        server = ["--server", f"https://{proxy.status()['listen']}", "--tls-server-name", "extra.invalid"]
        assert cluster.kubectl(*server, *WHOAMI).stdout == "kubernetes-admin"


def test_metrics_parse_and_their_port_offers_nothing_else(folder):
    name, port = 'a "b"\\\n', free_port()
    rule = json.dumps({"name": name, "nth": 2, "fault": {"delay": "1ms"}})
    with serving(folder, "--metrics-listen", port, "--rule", rule) as proxy:
        for _ in range(3):
            proxy.call(*GET)
        families = text_string_to_metric_families(httpx.get(f"http://127.0.0.1:{port}/metrics").text)
        values = {s.name: s.value for family in families for s in family.samples if s.labels.get("rule") == name}
        assert values == {"kubefault_rule_matches_total": 3, "kubefault_rule_firings_total": 1}
        assert httpx.post(f"http://127.0.0.1:{port}/v1/stop").status_code == 404
