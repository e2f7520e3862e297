"""Mixed real traffic under every fault, switching each second. Started by benches/soak, and briefly by the tests.

Every exchange has a User-Agent of its own, which finds it in the journal.
"""

import bisect
import itertools
import json
import math
import os
import random
import secrets
import sys
import threading
import time
from collections import defaultdict
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, suppress
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory

import h2.exceptions
import httpcore
import httpx
import websocket

from harness.cluster import PODS, Cluster, configmap, running
from harness.proxy import Proxy, Record, client, records, serving
from harness.shell import TARGET, isolate, until

MAPS = "/api/v1/namespaces/soak/configmaps"
ANYWHERE = ["eof", "reset", "stall", "blackhole", {"blackhole": "100ms"}, {"delay": "1ms..200ms"}]
HTTP2 = ["goaway", {"goaway": {"close": True}}, {"goaway": {"unprocessed": True}}]
SHAPING = [{"latency": "20ms"}, {"throttle": "1MB"}]
RESET = {"rst-stream": "internal-error"}
PATCH = {"patch": [{"op": "add", "path": "/data/more", "value": "x"}]}
HOLDS = [{"hold": "100ms"}, {"hold": {"for": "50ms", "then": "expire"}}]
PAGE = {"respond": {"code": 200, "headers": {"Content-Type": "text/html"}, "body": "<html></html>"}}
HEADERS = {"headers": {"remove": ["Accept"], "set": {"Via": "1.1 balancer"}}}
ERROR_EVENT = {"error-event": 504}
BAD_HELLOS = ["garbage", {"garbage": "HTTP/1.1 400 Bad Request\r\n\r\n"}, {"alert": "internal-error"}]
BAD_CERTS = [{"bad-cert": "expired"}, {"bad-cert": "rotated"}]
REFUSALS = [{"status": 429}, PAGE, "revoke", "expire", ERROR_EVENT]
# By stage, with its direction. `kill` and `conflict` are left out, because `serve` refuses them.
FAULTS: dict[str, list[object]] = {
    "listen": ["refuse", {"blackhole": "300ms"}],
    "tunnel": [*ANYWHERE, {"status": 503}, {"respond": 407}],
    "handshake": [*ANYWHERE, *BAD_HELLOS, *BAD_CERTS],
    "connection": [*ANYWHERE, *HTTP2, *SHAPING, "corrupt"],
    "connection upload": [*ANYWHERE, *SHAPING],
    "request": [*ANYWHERE, *HTTP2, RESET, *REFUSALS, HEADERS, "strip-upgrade", {"behind": "100ms"}],
    "response": [*ANYWHERE, *HTTP2, RESET, {"status": 500}, PAGE, HEADERS, "stale", PATCH],
    "stream": [*ANYWHERE, *HTTP2, *SHAPING, RESET, "end", {"rechunk": 1000}, {"buffer": "4KiB"}, *HOLDS],
    "stream upload": [*ANYWHERE, *HTTP2, *SHAPING, RESET],
    "event": [
        *ANYWHERE,
        *HTTP2,
        RESET,
        "end",
        "expire",
        ERROR_EVENT,
        "drop",
        "duplicate",
        {"rewind": 2},
        PATCH,
        *HOLDS,
    ],
}
# The suite runs for 20 s, in which this many to a second load every fault once.
RULES_AT_ONCE = 7
CLIENT_ERRORS = (
    httpx.TransportError,
    httpcore.ConnectionNotAvailable,
    h2.exceptions.ProtocolError,
    websocket.WebSocketException,
    OSError,
)
HARMLESS = ("delay", "latency", "throttle", "rechunk", "buffer", "headers")
EDITING = (
    *("patch", "stale", "drop", "duplicate", "rewind", "end", "expire", "error-event"),
    *("status", "respond", "revoke", "strip-upgrade", "hold", "behind"),
)


@dataclass
class Exchange:
    tag: str
    # When its client read the CA.
    trusted: float
    began: float
    ended: float
    # Whether what arrived was right, or None if the client got an error.
    right: bool | None


class Traffic:
    def __init__(self, proxy: Proxy, cluster: Cluster) -> None:
        self.cluster, self.proxy, self.address = cluster, proxy, proxy.status()["listen"]
        self.texts = {f"m{n}": secrets.token_hex(size) for n, size in enumerate([10, 9_000, 200_000])}
        self.exchanges: list[Exchange] = []
        self.over = threading.Event()
        cluster.kubectl("create", "namespace", "soak")
        cluster.create(*(configmap(name, "soak", text=text) for name, text in self.texts.items()))

    def read(self, http: httpx.Client, tag: str) -> bool:
        name = random.choice(list(self.texts))
        answer = http.get(f"{MAPS}/{name}", headers={"User-Agent": tag})
        return holds(answer.content, self.texts[name])

    def cached_list(self, http: httpx.Client, tag: str) -> bool:
        answer = http.get(f"{MAPS}?resourceVersion=0&fieldSelector=metadata.name=m0", headers={"User-Agent": tag})
        return self.texts["m0"] in answer.text

    def write(self, http: httpx.Client, tag: str) -> bool:
        text = secrets.token_hex(random.choice([5, 150_000]))
        answer = http.post(f"{MAPS}?dryRun=All", json=configmap("new", "soak", text=text), headers={"User-Agent": tag})
        return holds(answer.content, text)

    def watch(self, http: httpx.Client, tag: str) -> bool:
        query = (
            "watch=1&sendInitialEvents=true&resourceVersionMatch=NotOlderThan&allowWatchBookmarks=true&timeoutSeconds=2"
        )
        events = http.get(f"{MAPS}?{query}", headers={"User-Agent": tag}).content.splitlines()
        added = [event[len(b'{"type":"ADDED","object":') : -1] for event in events if b'"BOOKMARK"' not in event]
        return len(added) == len(self.texts) and all(map(holds, added, self.texts.values()))

    def execute(self, _: httpx.Client, tag: str) -> bool:
        text, (host, port) = secrets.token_hex(20_000), self.address.split(":")
        url = f"wss://{self.address}{PODS}/box/exec?command=echo&command={text}&stdout=true"
        socket = websocket.create_connection(
            url,
            header={"User-Agent": tag, "Authorization": f"Bearer {self.cluster.token}"},
            subprotocols=["v5.channel.k8s.io"],
            sslopt={"context": self.proxy.tls()},
            timeout=20,
            # Through CONNECT, for the tunnel stage. The library skips a proxy for loopback unless told otherwise.
            **{
                "http_proxy_host": host,
                "http_proxy_port": port,
                "proxy_type": "http",
                "http_no_proxy": ["none.invalid"],
            },
        )
        with closing(socket):
            output = b""
            while (message := socket.recv_data())[0] != websocket.ABNF.OPCODE_CLOSE and message[1][:1] != b"\3":
                output += message[1][1:] if message[1][:1] == b"\1" else b""
        return output == f"{text}\n".encode()

    def keep_going(self, work: Callable[[httpx.Client, str], bool], http2: bool) -> None:
        while not self.over.is_set():
            trusted = time.monotonic()
            with client(self.address, self.proxy.tls(), self.cluster, http2) as http:
                for _ in range(10):
                    tag, began = secrets.token_hex(8), time.monotonic()
                    try:
                        right: bool | None = work(http, tag)
                    except CLIENT_ERRORS:
                        right = None
                    self.exchanges.append(Exchange(tag, trusted, began, time.monotonic(), right))
                    if right is None or self.over.is_set():
                        self.over.wait(0.02)
                        break


def holds(body: bytes, text: str) -> bool:
    try:
        return bool(json.loads(body)["data"] == {"text": text})
    except (ValueError, KeyError):
        return False


def rule(place: str, fault: object, chance: random.Random) -> Record:
    stage, _, direction = place.partition(" ")
    fields: Record = {"at": stage, "fault": fault, "probability": 0.1}
    if direction:
        fields["direction"] = direction
    if place == "stream upload":
        fields["match"] = {"size": "1KiB.."}
    if fault == {"bad-cert": "rotated"}:
        fields["times"] = 1
    if stage == "listen":
        fields |= {"probability": 1, "during": {"from": "500ms", "for": "300ms"}}
    elif stage in ("connection", "stream"):
        fields["after"] = chance.choice([{"bytes": chance.randrange(30_000)}, {"time": "5ms"}, {"idle": "20ms"}])
    return fields


def name_of(fault: Record) -> str:
    return str(fault["fault"] if isinstance(fault["fault"], str) else next(iter(fault["fault"])))


def unaccounted(exchanges: list[Exchange], journal: Path, origin: float) -> list[Exchange]:
    """The exchanges that went wrong with no fault to explain it."""
    requests = defaultdict(list)
    for request in records(journal, "request"):
        requests[request["user_agent"]].append(request)
    harmful = [fault for fault in records(journal, "fault") if name_of(fault) not in HARMLESS]
    edited = {fault["request"] for fault in harmful if name_of(fault) in EDITING and "request" in fault}
    # A revoked token is refused until the next switch, with no further firing.
    revoking = {fault["epoch"] for fault in harmful if name_of(fault) == "revoke"}
    for request in itertools.chain(*requests.values()):
        # The switch may come between a request's answer and its record.
        if request.get("status") == 401 and revoking & {request["epoch"], request["epoch"] - 1}:
            edited.add(request["request"])
    hit = edited | {fault.get("request") for fault in harmful}
    connections = records(journal, "connection")
    closed = {record["conn"]: record["t"] for record in connections}
    accepted = sorted(record["started"] for record in connections)

    def end_of(fault: Record) -> float:
        if fault.get("conn") in closed:
            return float(closed[fault["conn"]])
        # On a busy machine the port opens again later than an outage asks.
        later = bisect.bisect(accepted, fault["t"] + 0.3)
        return float(accepted[later]) if later < len(accepted) else math.inf

    # When each fault on a connection, or on them all, could be felt.
    spans = [(fault["t"], end_of(fault), fault.get("conn")) for fault in harmful]

    rotations = [fault["t"] for fault in harmful if fault["fault"] == {"bad-cert": "rotated"}]

    def explained(exchange: Exchange) -> bool:
        own = requests[exchange.tag]
        if exchange.right is False:
            return any(request["request"] in edited for request in own)
        if own:
            conns = {request["conn"] for request in own}
            near = [span for span in spans if span[2] in conns or span[2] is None]
            if any(request["request"] in hit for request in own):
                return True
        else:
            # It never became a request, so only its time can tie it to a fault.
            near = spans
            if any(exchange.trusted - origin - 0.25 <= t <= exchange.ended - origin + 0.25 for t in rotations):
                return True
        return any(
            start <= exchange.ended - origin + 0.25 and exchange.began - origin - 0.25 <= end for start, end, _ in near
        )

    return [exchange for exchange in exchanges if not exchange.right and not explained(exchange)]


def count_threads(process: Path) -> int:
    """Leaves out the one thread that times delays, which starts with the first of them and then stays."""
    names = []
    for task in (process / "task").iterdir():
        with suppress(FileNotFoundError, ProcessLookupError):
            names.append((task / "comm").read_text().strip())
    if "alarms" in names:
        names.remove("alarms")
    return len(names)


def soak(cluster: Cluster, home: Path, seconds: int, seed: int) -> str:
    chance = random.Random(seed)
    pairs = [(stage, fault) for stage, faults in FAULTS.items() for fault in faults]
    chance.shuffle(pairs)
    upcoming = itertools.cycle(pairs)
    with serving(home / "soak", "--kubeconfig", cluster.kubeconfig, "--seed", seed) as proxy:
        traffic, process = Traffic(proxy, cluster), Path(f"/proc/{proxy.status()['pid']}")

        def at_rest() -> tuple[int, int, float]:
            until(lambda: proxy.status()["open_connections"] == 0, "the connections to end")
            resident = int((process / "statm").read_text().split()[1]) * os.sysconf("SC_PAGESIZE") / 2**20
            # A control connection may not have closed yet.
            descriptors = min(len(list((process / "fd").iterdir())) for _ in range(20))
            return descriptors, count_threads(process), resident

        # The first connection starts the thread that finds each client's process.
        with proxy.http(cluster) as http:
            http.get("/readyz").raise_for_status()
        before, marks = at_rest(), []
        works = [
            *itertools.product([traffic.read, traffic.write, traffic.watch], [True, False]),
            (traffic.execute, False),
            (traffic.cached_list, True),
        ]
        with (
            ThreadPoolExecutor(len(works)) as pool,
            httpx.Client(transport=httpx.HTTPTransport(uds=str(proxy.dir / "control.sock")), timeout=60) as control,
        ):
            workers = [pool.submit(traffic.keep_going, *work) for work in works]
            try:
                for _ in range(seconds):
                    rules = [rule(*pair, chance) for pair in itertools.islice(upcoming, RULES_AT_ONCE)]
                    marks.append(time.monotonic())
                    control.put("http://kubefault/v1/profile", json={"rules": rules}).raise_for_status()
                    time.sleep(1)
            finally:
                traffic.over.set()
                proxy.switch("none")
            for worker in workers:
                worker.result()

        def is_as_before() -> bool:
            descriptors, threads, _ = at_rest()
            return descriptors <= before[0] and threads <= before[1]

        until(is_as_before, "descriptors and threads to be as they were")
        after = at_rest()

    origin = max(mark - switch["t"] for mark, switch in zip(marks, records(proxy.journal, "switch"), strict=False))
    faults, exchanges = records(proxy.journal, "fault"), traffic.exchanges
    lost = unaccounted(exchanges, proxy.journal, origin)
    assert not lost, f"{len(lost)} failures that {proxy.journal} does not account for, such as {lost[0]}"
    assert not (notes := records(proxy.journal, "note")), f"the proxy met a real failure: {notes[0]}"
    assert after[2] < before[2] + 32, f"resident memory went from {before[2]:.0f} to {after[2]:.0f} MiB"
    right = sum(exchange.right is True for exchange in exchanges)
    assert right and faults, "nothing happened"
    return (
        f"{seconds} s: {len(exchanges)} exchanges, {right} intact and the rest accounted for by {len(faults)} firings "
        f"of {len(set(map(name_of, faults)))} faults. At rest before and after: "
        f"{before[0]} and {after[0]} descriptors, {before[1]} and {after[1]} threads, "
        f"{before[2]:.0f} and {after[2]:.0f} MiB."
    )


def main(seconds: str = "600", seed: str = "1") -> None:
    os.environ["PATH"] = f"{TARGET}/release:{os.environ['PATH']}"
    with TemporaryDirectory() as name:
        isolate(Path(name))
        with running(Path(name)) as cluster:
            print(soak(cluster, Path(name), int(seconds), int(seed)))


if __name__ == "__main__":
    main(*sys.argv[1:])
