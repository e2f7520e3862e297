"""What the clients are made to do under each cause in profiles/symptoms/causes.yaml."""

from dataclasses import dataclass, field

import yaml

from clients.probes import ACTIONS
from harness.proxy import QUICK_PINGS
from harness.shell import ROOT, Env

CAUSES = {cause["name"]: cause for cause in yaml.safe_load((ROOT / "profiles/symptoms/causes.yaml").read_text())}


def all_but(*clients: str) -> tuple[str, ...]:
    return tuple(client for client in ACTIONS if client not in clients)


ALL = all_but()
GO = ("kubectl", "helm", "client-go")
# These are enough for a cause whose words are in its rule, since every client passes those on.
FEW = ("kubectl", "client-go", "urllib3")
HTTP2 = (*GO, "node", "java")
TIMEOUT = 5
# With sendInitialEvents, an informer retries much in silence that it logs when it lists.
LISTING = {"KUBE_FEATURE_WatchListClient": "false"}


@dataclass
class Case:
    """Each of the clients that has this action does it, through a proxy of its own."""

    action: str
    clients: tuple[str, ...] = ALL
    # Seconds, for a cause under which a client would otherwise wait for minutes or for ever.
    timeout: int | None = None
    # How often the client does the action, for a cause whose second error differs from its first.
    runs: int = 1
    # An action that the client does first, with no proxy in the way.
    after: str | None = None
    # Replacements in a built-in's text, to shorten its waits.
    edits: dict[str, str] = field(default_factory=dict)
    env: Env = field(default_factory=dict)


LIST = Case("list")
CREATE = Case("create")
WATCHES = [Case("watch"), Case("inform", ("client-go", "node", "kube-rs"), env=LISTING)]
EXECS = [Case("exec"), Case("exec-spdy")]
# For a built-in that hits any request, since a client reads each kind of answer with other code.
ANYTHING = [LIST, CREATE, Case("watch"), Case("discover"), Case("exec"), Case("reason")]
# Helm's list of no releases is too short to be cut.
BODIES = [Case("list", all_but("helm")), Case("create", ("helm",))]
# Go's own timeouts for a dial and a handshake are the ones that people meet.
CONNECTING = [Case("list", GO), Case("list", all_but(*GO), TIMEOUT)]

# A cause that is in neither of these tables gets LIST.
CASES = {
    "midstream-eof": BODIES,
    "reset-in-body": BODIES,
    "eof-at-request": [LIST, CREATE],
    "eof-at-handshake": [LIST, Case("exec")],
    "reset-at-request": [LIST, CREATE],
    "watch-cut": WATCHES,
    "watch-reset": WATCHES,
    "watch-ended": [Case("inform", ("client-go",))],
    "spdy-drop": EXECS,
    # Over SPDY, kubectl prints nothing.
    # Only the apiserver's newest WebSocket protocol reaches the stand-in kubelet, and these two ask for an older one.
    "exec-cut": [Case("exec", all_but("aiohttp", "fabric8"))],
    "forward-cut": [Case("forward")],
    "exec-stall": [Case("exec-spdy")],
    "lost-write": [Case("create", runs=2)],
    "upload-cut": [Case("upload")],
    "goaway": [Case("list", HTTP2), Case("watch", ("client-go",))],
    "stream-reset": [Case("list", HTTP2), Case("watch", ("client-go",)), Case("inform", ("client-go",))],
    "stream-refused": [Case("list", HTTP2)],
    "refused": [LIST, Case("discover"), Case("inform", ("client-go", "kube-rs"), env=LISTING)],
    "unreachable": CONNECTING,
    "handshake-stall": CONNECTING,
    # Helm and Node's client cannot limit the time of a request, and fabric8's limit ends at the headers.
    "request-stall": [Case("list", all_but("helm", "node"), TIMEOUT), Case("deadline")],
    "upload-stall": [Case("upload", all_but("node"), TIMEOUT)],
    "body-stall": [Case("list", all_but("helm", "node", "fabric8"), TIMEOUT)],
    "h2-connection-lost": [Case("create", GO, env=QUICK_PINGS)],
    # The others close a pooled connection, or ping through it, before it has been idle for 4 minutes.
    "idle-drop": [Case("idle", timeout=TIMEOUT, edits={"idle: 4m": "idle: 2s"})],
    "unauthorized": [LIST, Case("discover"), Case("exec")],
    "conflict": [Case("update")],
    "quota-conflict": [CREATE],
    "watch-expired": WATCHES,
    "page-expired": [Case("pages")],
    "version-too-large": WATCHES,
    "cold-cache": [LIST, Case("watch")],
    "etcd-refuses": [CREATE],
    "server-error": [CREATE],
    "release-stuck": [Case("upgrade", runs=2, after="create"), Case("install-or-upgrade", runs=2)],
    "precondition-failed": [Case("update", ("client-go", "urllib3"))],
    "forbidden": [LIST, Case("exec")],
    "admission-not-ready": [Case("create", FEW)],
    "no-service-account": [Case("pod")],
    "namespace-terminating": [Case("create", FEW)],
    "quota-exceeded": [Case("create", FEW)],
    "invalid-for-now": [Case("create", FEW)],
    "etcd-down": [Case("list", FEW), Case("create", FEW)],
    "conversion-failed": [Case("list", FEW)],
    "discovery-error": [Case("discover")],
    "balancer-502": ANYTHING,
    "throttled": ANYTHING,
    "expired-token": ANYTHING,
    "etcd-leader-change": [LIST, CREATE, Case("watch"), Case("discover")],
    "too-large": [CREATE],
    "webhook-timeout": [Case("create", edits={"delay: 10s": "delay: 100ms"})],
    "webhook-down": [CREATE],
    "dial-backend-eof": EXECS,
    "kubelet-unreachable": [*EXECS, Case("logs")],
    "group-unavailable": [Case("discover")],
    "stale-discovery": [Case("discover")],
    "crd-not-served": [Case("custom")],
    "balancer-413": [Case("upload")],
    "login-page": [LIST, Case("discover"), Case("watch", ("urllib3", "aiohttp"))],
    "upgrade-stripped": EXECS,
    "lost-lease": [Case("lead")],
    # The Java clients ignore proxy-url, and kube-rs is built here without it.
    "connect-hang": [Case("list", all_but("fabric8", "java", "kube-rs"), edits={"delay: 25m": "delay: 100ms"})],
}

NOT_MEASURED = {
    "flaky-balancer": "Its faults are those of handshake-stall and spdy-drop.",
    "rolling-restart": "Its faults are those of goaway, refused and shutting-down, by the clock.",
    "missed-delete": "Its faults are those of refused and watch-expired, by the clock.",
    "unseen-delete": "Its error is that of watch-expired.",
    "kubelet-hop-eof": "Its client is the apiserver, and test_incidents.py shows what that prints.",
    "stale-node": "Only a kubelet prints its error.",
}
