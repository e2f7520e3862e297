"""Leader election on a Lease, much as client-go does it."""

import os
import secrets
import threading
import time
from contextlib import suppress
from datetime import UTC, datetime

from gadgets.kube import FAILURES, RETRY_PAUSE, Client, Object

LEASES = "/apis/coordination.k8s.io/v1/namespaces/default/leases"
LEASE = f"{LEASES}/gadgets"
IDENTITY = secrets.token_hex(4)


class Election:
    def __init__(self, client: Client, seconds: int, steps_down: bool) -> None:
        self.client = client
        self.seconds = seconds
        self.steps_down = steps_down

    def win(self) -> None:
        while True:
            with suppress(*FAILURES):
                return self.campaign()
            time.sleep(RETRY_PAUSE)

    def campaign(self) -> None:
        """Takes the lease and renews it at once. A successor gets it if it is released or runs out."""
        lease = self.wait_until_free()
        taken = now()
        spec = {"holderIdentity": IDENTITY, "leaseDurationSeconds": self.seconds, "acquireTime": taken}
        spec["renewTime"] = taken
        if lease:
            lease = self.client.send("PUT", LEASE, {**lease, "spec": spec})
        else:
            lease = self.client.send("POST", LEASES, {"metadata": {"name": "gadgets"}, "spec": spec})
        threading.Thread(target=self.keep, args=[self.renew(lease)], daemon=True).start()

    def wait_until_free(self) -> Object | None:
        seen, since = None, time.monotonic()
        while (lease := self.client.find(LEASE)) and lease["spec"].get("holderIdentity"):
            if lease != seen:
                seen, since = lease, time.monotonic()
            if time.monotonic() - since > self.seconds:
                break
            time.sleep(RETRY_PAUSE)
        return lease

    def keep(self, lease: Object) -> None:
        renewed = time.monotonic()
        while time.monotonic() - renewed < self.seconds * 2 / 3:
            time.sleep(self.seconds / 6)
            with suppress(*FAILURES):
                lease = self.renew(lease)
                renewed = time.monotonic()
        if self.steps_down:
            print("the lease is lost", flush=True)
            os._exit(1)

    def renew(self, lease: Object) -> Object:
        return self.client.send("PUT", LEASE, {**lease, "spec": {**lease["spec"], "renewTime": now()}})


def now() -> str:
    return f"{datetime.now(UTC):%Y-%m-%dT%H:%M:%S.%fZ}"
