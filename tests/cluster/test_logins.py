"""Wherever kubectl gets in, so does a command under kubefault, and the user's own login outlives the run."""

import base64
import json
import shutil
import time
from urllib.parse import parse_qs

import pytest
import yaml

from harness import middleboxes, pki
from harness.proxy import GET, MODES, records, run, serving
from harness.shell import call

WHOAMI = "kubectl auth whoami -o jsonpath={..username}"


async def read_request(reader):
    first, *lines = (await reader.readuntil(b"\r\n\r\n")).decode().split("\r\n")[:-2]
    headers = {name.lower(): value for name, value in (line.split(": ", 1) for line in lines)}
    body = await reader.readexactly(int(headers.get("content-length", 0)))
    return first.split()[1], headers, body.decode()


async def answer(writer, code, document):
    body = json.dumps(document)
    head = f"HTTP/1.1 {code} X\r\nContent-Type: application/json\r\nConnection: close\r\nContent-Length: {len(body)}"
    writer.write(f"{head}\r\n\r\n{body}".encode())
    await writer.drain()


def id_token(number, lifetime):
    claims = json.dumps({"number": number, "exp": int(time.time()) + lifetime})
    return f"e30.{base64.urlsafe_b64encode(claims.encode()).decode().rstrip('=')}.x"


class Issuer:
    """An OIDC issuer that takes each refresh token once, and a server that takes only its latest ID token."""

    def __init__(self):
        self.renewals, self.token = 0, id_token(0, -60)

    async def handle(self, reader, writer):
        path, headers, body = await read_request(reader)
        if path == "/.well-known/openid-configuration":
            await answer(writer, 200, {"token_endpoint": f"https://{headers['host']}/token"})
        elif path != "/token":
            await answer(writer, 200 if headers.get("authorization") == f"Bearer {self.token}" else 401, {})
        elif parse_qs(body)["refresh_token"] == [f"refresh-{self.renewals}"]:
            self.renewals += 1
            self.token = id_token(self.renewals, 3600)
            tokens = {"access_token": "x", "id_token": self.token, "refresh_token": f"refresh-{self.renewals}"}
            await answer(writer, 200, tokens)
        else:
            await answer(writer, 400, {"error": "invalid_grant"})


@pytest.fixture
def oidc(cluster, folder):
    """An issuer, and the environment of a user whose ID token has expired."""
    issuer = Issuer()
    with middleboxes.listening(issuer.handle, cluster.serving) as port:
        url = f"https://127.0.0.1:{port}"
        settings = {"idp-issuer-url": url, "idp-certificate-authority": str(cluster.ca.cert), "client-id": "k"}
        settings |= {"id-token": issuer.token, "refresh-token": "refresh-0"}
        user = {"auth-provider": {"name": "oidc", "config": settings}}
        yield issuer, {"KUBECONFIG": str(cluster.write_kubeconfig(folder / "config", {"server": url}, user))}


@pytest.mark.parametrize("mode", MODES)
def test_an_oidc_login_that_is_renewed_in_a_run_works_after_it(oidc, folder, mode):
    issuer, env = oidc
    get = " ".join(GET)
    at_once = f"{get} & one=$!; KUBECONFIG=$KUBEFAULT_DIRECT_KUBECONFIG {get} & {get} && wait $! && wait $one"
    done = run("--mode", mode, "--", "sh", "-c", at_once, env=env)
    assert done.returncode == 0, done.stderr
    assert issuer.renewals == 1

    saved = (folder / "config").read_text()
    assert run("--mode", mode, "--", *GET, env=env).returncode == 0
    assert (folder / "config").read_text() == saved

    # Plain kubectl can renew the login again, so it has the refresh token that is still good.
    (folder / "config").write_text(saved.replace(issuer.token, id_token(1, -60)))
    call(*GET, env=env)
    assert issuer.renewals == 2


def test_an_oidc_login_that_cannot_be_renewed_says_why(oidc):
    issuer, env = oidc
    issuer.renewals = 7
    said = run("--", *GET, env=env).stderr
    assert "kubectl did not renew it" in said
    assert "invalid_grant" in said


@pytest.mark.parametrize("mode", MODES)
def test_renewed_certificate_files_are_used(cluster, folder, mode):
    for name in ("old", "new"):
        pki.issue(folder / name, f"/CN={name}", pki.CLIENT, cluster.ca)
    config = cluster.write_kubeconfig(
        folder / "config", user={"client-certificate": "old.crt", "client-key": "old.key"}
    )
    script = f"{WHOAMI}; cp new.crt old.crt; cp new.key old.key; {WHOAMI}"
    done = run("--kubeconfig", config, "--mode", mode, "--", "sh", "-c", script)
    assert done.stdout == "oldnew", done.stderr


def test_a_certificate_that_is_not_in_those_files_is_still_refused(cluster, folder):
    for name in ("ours", "other"):
        pki.issue(folder / name, f"/CN={name}", pki.CLIENT, cluster.ca)
    user = {"client-certificate": "ours.crt", "client-key": "ours.key"}
    flags = ["--client-certificate", "other.crt", "--client-key", "other.key"]
    config = cluster.write_kubeconfig(folder / "config", user=user)
    assert run("--kubeconfig", config, "--journal", "j", "--", *GET, *flags).returncode == 1
    assert "refused a client certificate" in records(folder / "j", "note")[0]["message"]


def test_a_key_with_the_wrong_label_works(cluster, folder):
    pair = pki.issue(folder / "client", "/CN=mislabelled", pki.CLIENT, cluster.ca, "pkcs8")
    pair.key.write_text(pair.key.read_text().replace("PRIVATE KEY", "RSA PRIVATE KEY"))
    env = {"KUBECONFIG": str(cluster.write_kubeconfig(folder / "config", user=pair.inline()))}
    assert call(*WHOAMI.split(), env=env).stdout == "mislabelled"
    assert run("--", *WHOAMI.split(), env=env).stdout == "mislabelled"


@pytest.mark.parametrize("mode", MODES)
def test_an_exec_plugin_sees_the_users_own_kubeconfig(cluster, folder, mode):
    credential = {"apiVersion": "client.authentication.k8s.io/v1beta1", "kind": "ExecCredential"}
    reply = json.dumps(credential | {"status": {"token": cluster.token}})
    script = f"kubectl --context admin get --raw /readyz >/dev/null && echo '{reply}'"
    config = cluster.config()
    config["contexts"] = [
        {"name": "real", "context": {"cluster": "real", "user": "plugin"}},
        {"name": "admin", "context": {"cluster": "real", "user": "admin"}},
    ]
    plugin = {"apiVersion": credential["apiVersion"], "command": "sh", "args": ["-c", script]}
    config["users"].append({"name": "plugin", "user": {"exec": plugin}})
    (folder / "config").write_text(yaml.safe_dump(config))

    command = f"{WHOAMI}; kubectl config view -o jsonpath=' {{..exec.command}}'"
    done = run("--mode", mode, "--", "sh", "-c", command, env={"KUBECONFIG": str(folder / "config")})
    program = "sh" if mode == "passthrough" else shutil.which("kubefault")
    assert done.stdout == f"token-user {program}", done.stderr


def test_a_written_kubeconfig_is_replaced_after_kubectl_has_edited_it(folder):
    written = folder / "written"
    assert run("--write-kubeconfig", written, "--", "true").returncode == 0
    call("kubectl", "--kubeconfig", written, "config", "set-context", "--current", "--namespace", "edited")
    assert not written.read_text().startswith("#")
    with serving(folder, "--write-kubeconfig", written):
        assert "edited" not in written.read_text()


def test_passthrough_reaches_a_front_that_routes_by_host(cluster, folder):
    async def route(reader, writer):
        _, headers, _ = await read_request(reader)
        await answer(writer, 200 if headers["host"] == f"localhost:{port}" else 404, {})

    with middleboxes.listening(route, cluster.serving) as port:
        config = cluster.write_kubeconfig(folder / "config", {"server": f"https://localhost:{port}"})
        flags = ["--kubeconfig", config, "--mode", "passthrough"]
        assert run(*flags, "--via-connect", "--journal", "j", "--", *GET).returncode == 0
        assert len(records(folder / "j", "connection")) == 1
        done = call("kubefault", "run", *flags, "--", *GET, ok=False)
        assert done.returncode == 1
        assert "if localhost routes by Host, add --via-connect" in done.stderr


DIRECTORY_NAME = f"{pki.CA}\nnameConstraints=permitted;dirName:inside\n[inside]\nCN=front"


@pytest.mark.parametrize(
    ("authority", "leaf", "cause"),
    [
        (pki.CA, pki.SERVER.replace("serverAuth", "anyExtendedKeyUsage"), None),
        (pki.CA, f"{pki.SERVER}\ncertificatePolicies=critical,1.2.3.4", "such as certificatePolicies"),
        (DIRECTORY_NAME, pki.SERVER, "a directoryName constraint"),
    ],
    ids=["any-usage", "critical-policies", "directory-name"],
)
def test_a_server_that_kubectl_trusts_works_or_the_cause_is_named(cluster, folder, authority, leaf, cause):
    ca = pki.issue(folder / "ca", "/CN=corporate", authority, None)
    with middleboxes.listening(middleboxes.gateway(cluster), pki.issue(folder / "leaf", "/CN=front", leaf, ca)) as port:
        fields = {"server": f"https://127.0.0.1:{port}", "certificate-authority-data": pki.encoded(ca.cert)}
        env = {"KUBECONFIG": str(cluster.write_kubeconfig(folder / "config", fields, {"token": cluster.token}))}
        assert run("--mode", "passthrough", "--", *GET, env=env).returncode == 0
        done = run("--", *GET, env=env)
        assert done.returncode == (125 if cause else 0), done.stderr
        assert (cause or "") in done.stderr


def test_the_journal_names_each_process_and_none_of_its_arguments(folder):
    script = f"for i in 1 2 3; do {' '.join(GET)}?unseen-argument >/dev/null & echo $!; done; wait"
    done = run("--journal", "j", "--", "sh", "-c", script)
    found = {(record["pid"], record["process"]) for record in records(folder / "j", "connection")}
    assert {pid for pid, _ in found} == set(map(int, done.stdout.split()))
    assert all(name.startswith("kubectl") for _, name in found)
    assert "unseen-argument" not in (folder / "j").read_text()
