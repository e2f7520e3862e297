"""Made-up journals of any size, for the report's tests and its benchmarks."""

import json
from collections.abc import Iterator
from pathlib import Path

RULE = {"name": "noise", "probability": 0.02, "at": "request", "fault": {"status": 500}}
REQUESTS_PER_CONNECTION = 100
OBJECTS = 1000

Record = dict[str, object]


def write(path: Path, requests: int, firings: int | None = None) -> None:
    """One process gets each of its objects twice in turn. The `firings`, by default one request in fifty, are spread
    evenly, and the request after each is its retry."""
    spacing = requests // firings if firings else 50
    with path.open("w") as file:
        for line in records(requests, spacing):
            print(json.dumps(line, separators=(",", ":")), file=file)


def records(requests: int, spacing: int) -> Iterator[Record]:
    yield record("start", 0, format=1, seed=7, mode="terminate", profile={"rules": [RULE]})
    for n in range(1, requests + 1):
        began = n / 1000
        conn = (n - 1) // REQUESTS_PER_CONNECTION + 1
        failed = n % spacing == 0
        if failed:
            rule = {"rule": RULE["name"], "at": RULE["at"], "fault": RULE["fault"]}
            yield record("fault", began, **rule, key="get pods", n=n, conn=conn, request=n)
        yield request(n, conn, began, failed)
        if n % REQUESTS_PER_CONNECTION == 0:
            yield connection(conn, (n - REQUESTS_PER_CONNECTION + 1) / 1000, began + 0.001)
    yield record("end", requests / 1000 + 0.01, exit=0)


def request(n: int, conn: int, began: float, failed: bool) -> Record:
    name = f"pod-{n // 2 % OBJECTS}"
    return record(
        "request",
        began + 0.0007,
        request=n,
        conn=conn,
        started=began,
        method="GET",
        verb="get",
        group="",
        resource="pods",
        subresource="",
        namespace="default",
        name=name,
        path=f"/api/v1/namespaces/default/pods/{name}",
        protocol="h2",
        user_agent="operator/v1",
        status=500 if failed else 200,
        bytes=2048,
        ended_by="injected" if failed else "complete",
        answered=round(began + 0.0005, 6),
    )


def connection(conn: int, began: float, ended: float) -> Record:
    client = {"alpn": "h2", "pid": 42, "process": "operator"}
    return record("connection", ended, conn=conn, started=began, **client, bytes_in=1, bytes_out=1, ended_by="client")


def record(kind: str, time: float, **fields: object) -> Record:
    return {"type": kind, "t": round(time, 6), "epoch": 0, **fields}
