"""Made-up journals of any size, for the report's tests and its benchmark."""

import json
from pathlib import Path

RULE = {"name": "noise", "probability": 0.02, "at": "request", "fault": {"status": 500}}


def write(path: Path, requests: int) -> None:
    """A hundred requests to a connection, on a thousand objects; one in fifty is failed and then retried."""
    with path.open("w") as file:

        def line(kind: str, time: float, **fields: object) -> None:
            print(
                json.dumps({"type": kind, "t": round(time, 6), "epoch": 0, **fields}, separators=(",", ":")), file=file
            )

        line("start", 0, format=1, seed=7, mode="terminate", profile={"rules": [RULE]})
        for n in range(1, requests + 1):
            began, conn, name, failed = n / 1000, (n + 99) // 100, f"pod-{n // 2 % 1000}", n % 50 == 0
            if failed:
                line(
                    "fault",
                    began,
                    rule="noise",
                    key="get pods",
                    n=n,
                    at="request",
                    fault=RULE["fault"],
                    conn=conn,
                    request=n,
                )
            line(
                "request",
                began + 0.0007,
                **{"request": n, "conn": conn, "started": began, "method": "GET", "verb": "get", "group": ""},
                **{"resource": "pods", "subresource": "", "namespace": "default", "name": name},
                **{"path": f"/api/v1/namespaces/default/pods/{name}", "protocol": "h2", "user_agent": "operator/v1"},
                **{"status": 500 if failed else 200, "bytes": 2048, "ended_by": "injected" if failed else "complete"},
                answered=round(began + 0.0005, 6),
            )
            if n % 100 == 0:
                fields = {"conn": conn, "started": (n - 99) / 1000, "alpn": "h2", "bytes_in": 1, "bytes_out": 1}
                line("connection", began + 0.001, **fields, ended_by="client")
        line("end", requests / 1000 + 0.01, exit=0)
