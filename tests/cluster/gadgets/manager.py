"""An operator with switches for planted bugs. With none of them on, it is correct. None of them hides another.

Each Gadget in the namespace `default` gets a Secret with a generated name and a random password, a ConfigMap, and a
record outside the cluster. The records are files, which `--observe 'ls "$KUBEFAULT_DIR/records"'` shows.
One with an image also gets a Deployment, and one that asks for a spare gets a second ConfigMap.
"""

import argparse
import json
import os
import queue
import secrets
import ssl
import threading
import time
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

from gadgets.election import IDENTITY, Election
from gadgets.kube import FAILURES, LOST, RETRY_PAUSE, Client, Informer, Object, Refused

BUGS = {
    "duplicate": "creates the Secret again when the reply is lost, without looking",
    "lost-child": "says in the status that the ConfigMap is made, and then makes it",
    "leak": "gives the record a random name, which only the next write of the status remembers",
    "missed-delete": "makes the Secret again when it sees the DELETED event, but not when a list lacks it",
    "stale-cache": "asks its cache whether the Secret exists",
    "early-finalizer": "drops the finalizer, and then removes the record",
    "create-only": "writes the color only into a new ConfigMap",
    "sticky-key": "never takes `verbose` out of the ConfigMap",
    "left-behind": "keeps the spare ConfigMap when that is turned off",
    "lost-edit": "takes the latest generation for the one that it has just written into the ConfigMap",
    "late-child": "makes the ConfigMap if its cache lacks it, even after it has let the Gadget go",
    "patient-rollout": "changes no image while a rollout is under way, even one that can never finish",
    "new-password": "replaces a password that another process made, unless the Gadget is ready",
    "hasty-cleanup": "tries only once to remove the notice of an error",
    "lost-finalizer": "writes its own finalizer in place of the whole list",
    "split-brain": "goes on after it has lost its lease, and each leader signs the ConfigMap",
}

GADGETS = "/apis/example.com/v1/namespaces/default/gadgets"
SECRETS = "/api/v1/namespaces/default/secrets"
CONFIGMAPS = "/api/v1/namespaces/default/configmaps"
DEPLOYMENTS = "/apis/apps/v1/namespaces/default/deployments"
FINALIZER = "example.com/record"

# The stale-cache bug gives the cache this long to catch up, which hides the bug unless the watch lags.
CACHE_GRACE = 0.7


class Operator:
    def __init__(self, client: Client, bugs: list[str], gather: float) -> None:
        self.client = client
        self.bugs = bugs
        self.gather = gather
        self.records = Path(os.environ["KUBEFAULT_DIR"], "records")
        self.records.mkdir(exist_ok=True)
        self.work: queue.Queue[str] = queue.Queue()
        self.secrets = Informer(client, SECRETS, self.on_secret)
        self.configmaps = Informer(client, CONFIGMAPS, self.on_child)
        self.deployments: Informer | None = None
        # Only the bugs keep anything else in memory. Each goes by the Gadget's uid.
        self.configured: dict[str, int] = {}
        self.passwords: set[str] = set()
        self.notices: set[str] = set()

    def run(self) -> None:
        gadgets = Informer(self.client, GADGETS, self.on_gadget)
        for informer in [self.secrets, self.configmaps, gadgets]:
            threading.Thread(target=informer.run, daemon=True).start()
        self.secrets.synced.wait()
        while True:
            for name in self.next_names():
                try:
                    self.reconcile(name)
                except FAILURES as failure:
                    print(f"reconciling {name}: {failure!r}", flush=True)
                    threading.Timer(RETRY_PAUSE, self.work.put, [name]).start()

    def next_names(self) -> list[str]:
        names = {self.work.get()}
        time.sleep(self.gather)
        while not self.work.empty():
            names.add(self.work.get())
        return sorted(names)

    def on_gadget(self, _event: str, gadget: Object) -> None:
        self.work.put(gadget["metadata"]["name"])

    def on_secret(self, event: str, secret: Object) -> None:
        if "missed-delete" in self.bugs and event == "VANISHED":
            return
        self.on_child(event, secret)

    def on_child(self, _event: str, child: Object) -> None:
        for owner in child["metadata"].get("ownerReferences", []):
            self.work.put(owner["name"])

    def reconcile(self, name: str) -> None:
        gadget = self.client.find(f"{GADGETS}/{name}")
        if gadget is None:
            return
        if "deletionTimestamp" in gadget["metadata"]:
            self.finalize(gadget)
            return
        if FINALIZER not in gadget["metadata"].get("finalizers", []):
            self.add_finalizer(gadget)
        secret = self.ensure_secret(gadget)
        self.configure(gadget)
        self.ensure_spare(gadget)
        self.ensure_deployment(gadget)
        # The record comes last, so that a fault at one of the other bugs' requests cannot leak it too.
        record = self.ensure_record(gadget)
        self.set_status(
            gadget, phase="Ready", record=record, secret=secret, observedGeneration=gadget["metadata"]["generation"]
        )

    def finalize(self, gadget: Object) -> None:
        if FINALIZER not in gadget["metadata"].get("finalizers", []):
            return
        if "early-finalizer" in self.bugs:
            self.remove_finalizer(gadget)
            self.remove_record(gadget)
        else:
            self.remove_record(gadget)
            self.remove_finalizer(gadget)
        if "late-child" in self.bugs and not self.cached_configmap(gadget, "config"):
            self.apply_configmap(gadget, "config", {})

    def record_name(self, gadget: Object) -> str:
        if "leak" in self.bugs:
            return str(gadget.get("status", {}).get("record", f"record-{secrets.token_hex(4)}"))
        return f"record-{gadget['metadata']['uid'][:8]}"

    def ensure_record(self, gadget: Object) -> str:
        name = self.record_name(gadget)
        (self.records / name).touch()
        return name

    def remove_record(self, gadget: Object) -> None:
        (self.records / self.record_name(gadget)).unlink(missing_ok=True)

    def ensure_secret(self, gadget: Object) -> str:
        if "stale-cache" in self.bugs:
            existing = self.cached_secrets(gadget)
        else:
            existing = owned_by(gadget, self.client.send("GET", SECRETS)["items"])
        uid = gadget["metadata"]["uid"]
        is_foreign = uid not in self.passwords and "phase" not in gadget.get("status", {})
        self.passwords.add(uid)
        if existing and is_foreign and "new-password" in self.bugs:
            password = {"stringData": {"password": secrets.token_urlsafe()}}
            self.client.send("MERGE", f"{SECRETS}/{existing[0]['metadata']['name']}", password)
        if existing:
            return str(min(secret["metadata"]["name"] for secret in existing))

        metadata = {"generateName": f"{gadget['metadata']['name']}-", "ownerReferences": [reference_to(gadget)]}
        secret = {"metadata": metadata, "stringData": {"password": secrets.token_urlsafe()}}
        try:
            made = self.client.send("POST", SECRETS, secret)
        except LOST:
            if "duplicate" not in self.bugs:
                raise
            made = self.client.send("POST", SECRETS, secret)
        if "stale-cache" in self.bugs:
            deadline = time.monotonic() + CACHE_GRACE
            while not self.cached_secrets(gadget) and time.monotonic() < deadline:
                time.sleep(0.01)
            if not self.cached_secrets(gadget):
                # A new name in the status would bring another reconcile, and another Secret, without end.
                return str(gadget.get("status", {}).get("secret", made["metadata"]["name"]))
        return str(made["metadata"]["name"])

    def cached_secrets(self, gadget: Object) -> list[Object]:
        return owned_by(gadget, list(self.secrets.cache.values()))

    def configure(self, gadget: Object) -> None:
        """A notice says that the configuration is out of date, for as long as that cannot be written."""
        uid = gadget["metadata"]["uid"]
        try:
            self.ensure_configmap(gadget)
        except Refused as refusal:
            if refusal.code == 500:
                self.notices.add(uid)
                self.apply_configmap(gadget, "notice", {})
            raise
        if "hasty-cleanup" not in self.bugs:
            self.remove_configmap(gadget, "notice")
        elif uid in self.notices:
            self.notices.remove(uid)
            self.client.delete(f"{CONFIGMAPS}/{gadget['metadata']['name']}-notice")

    def ensure_configmap(self, gadget: Object) -> None:
        metadata = gadget["metadata"]
        existing = self.client.find(f"{CONFIGMAPS}/{metadata['name']}-config")
        is_own = existing is not None and bool(owned_by(gadget, [existing]))
        if is_own and self.configured.get(metadata["uid"]) == metadata["generation"]:
            return
        data = self.configuration(gadget["spec"], existing["data"] if existing else None)
        if existing and existing["data"] == data and is_own:
            return
        if "lost-child" in self.bugs:
            if existing is None and gadget.get("status", {}).get("configured"):
                return
            self.set_status(gadget, configured=True)
        self.apply_configmap(gadget, "config", data)
        if "lost-edit" in self.bugs and (latest := self.client.find(f"{GADGETS}/{metadata['name']}")):
            self.configured[metadata["uid"]] = latest["metadata"]["generation"]

    def configuration(self, spec: Object, old: dict[str, str] | None) -> dict[str, str]:
        data = {"size": str(spec["size"])}
        colored = old if old is not None and "create-only" in self.bugs else spec
        if "color" in colored:
            data["color"] = colored["color"]
        if spec.get("verbose") or ("sticky-key" in self.bugs and "verbose" in (old or {})):
            data["verbose"] = "yes"
        if "split-brain" in self.bugs:
            data["leader"] = IDENTITY
        return data

    def ensure_spare(self, gadget: Object) -> None:
        if gadget["spec"].get("spare"):
            if not self.cached_configmap(gadget, "spare"):
                self.apply_configmap(gadget, "spare", {})
        elif "left-behind" not in self.bugs:
            self.remove_configmap(gadget, "spare")

    def cached_configmap(self, gadget: Object, suffix: str) -> bool:
        name = f"{gadget['metadata']['name']}-{suffix}"
        own = owned_by(gadget, list(self.configmaps.cache.values()))
        return any(configmap["metadata"]["name"] == name for configmap in own)

    def apply_configmap(self, gadget: Object, suffix: str, data: dict[str, str]) -> None:
        name = f"{gadget['metadata']['name']}-{suffix}"
        self.apply(gadget, f"{CONFIGMAPS}/{name}", {"apiVersion": "v1", "kind": "ConfigMap", "data": data})

    def remove_configmap(self, gadget: Object, suffix: str) -> None:
        """One that the cache lacks brings another reconcile when it arrives."""
        if self.cached_configmap(gadget, suffix):
            self.client.delete(f"{CONFIGMAPS}/{gadget['metadata']['name']}-{suffix}")

    def ensure_deployment(self, gadget: Object) -> None:
        path = f"{DEPLOYMENTS}/{gadget['metadata']['name']}"
        image = gadget["spec"].get("image")
        if not image:
            if gadget.get("status", {}).get("deployed"):
                self.client.delete(path)
                self.set_status(gadget, deployed=False)
            return
        if self.deployments is None:
            self.deployments = Informer(self.client, DEPLOYMENTS, self.on_child)
            threading.Thread(target=self.deployments.run, daemon=True).start()
        self.set_status(gadget, deployed=True)
        existing = self.client.find(path)
        if existing and owned_by(gadget, [existing]):
            is_current = existing["spec"]["template"]["spec"]["containers"][0]["image"] == image
            if is_current or ("patient-rollout" in self.bugs and existing["status"].get("unavailableReplicas")):
                return
        labels = {"gadget": gadget["metadata"]["name"]}
        container = {"name": "gadget", "image": image, "imagePullPolicy": "IfNotPresent"}
        template = {"metadata": {"labels": labels}, "spec": {"containers": [container]}}
        spec = {"selector": {"matchLabels": labels}, "template": template}
        self.apply(gadget, path, {"apiVersion": "apps/v1", "kind": "Deployment", "spec": spec})

    def apply(self, gadget: Object, path: str, child: Object) -> None:
        metadata = {"name": path.rpartition("/")[2], "ownerReferences": [reference_to(gadget)]}
        self.client.send("APPLY", f"{path}?fieldManager=gadgets&force=true", {**child, "metadata": metadata})

    def add_finalizer(self, gadget: Object) -> None:
        others = [] if "lost-finalizer" in self.bugs else gadget["metadata"].get("finalizers", [])
        self.patch(gadget, "", {"metadata": {"finalizers": [*others, FINALIZER]}})

    def remove_finalizer(self, gadget: Object) -> None:
        others = [name for name in gadget["metadata"]["finalizers"] if name != FINALIZER]
        self.patch(gadget, "", {"metadata": {"finalizers": others}})

    def set_status(self, gadget: Object, **status: object) -> None:
        if any(gadget.get("status", {}).get(key) != value for key, value in status.items()):
            self.patch(gadget, "/status", {"metadata": {}, "status": status})

    def patch(self, gadget: Object, subresource: str, patch: Object) -> None:
        """The version keeps a late write off a newer Gadget of the same name."""
        patch["metadata"]["resourceVersion"] = gadget["metadata"]["resourceVersion"]
        gadget.update(self.client.send("MERGE", f"{GADGETS}/{gadget['metadata']['name']}{subresource}", patch))


def reference_to(gadget: Object) -> Object:
    metadata = gadget["metadata"]
    return {"apiVersion": "example.com/v1", "kind": "Gadget", "name": metadata["name"], "uid": metadata["uid"]}


def owned_by(gadget: Object, children: list[Object]) -> list[Object]:
    return [child for child in children if reference_to(gadget) in child["metadata"].get("ownerReferences", [])]


class Admit(BaseHTTPRequestHandler):
    def do_POST(self) -> None:
        review = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        review["response"] = {"uid": review.pop("request")["uid"], "allowed": True}
        self.send_response(200)
        self.send_header("Content-Type", "application/json")
        self.end_headers()
        self.wfile.write(json.dumps(review).encode())


def serve_webhook(delay: float) -> None:
    time.sleep(delay)
    folder = Path(os.environ["KUBEFAULT_WEBHOOK_CERT_DIR"])
    tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    tls.load_cert_chain(folder / "tls.crt", folder / "tls.key")
    server = ThreadingHTTPServer(("127.0.0.1", int(os.environ["KUBEFAULT_WEBHOOK_PORT"])), Admit)
    server.socket = tls.wrap_socket(server.socket, server_side=True)
    server.serve_forever()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    described = "; ".join(f"{name} {effect}" for name, effect in BUGS.items())
    parser.add_argument("--bug", action="append", default=[], choices=BUGS, help=described)
    parser.add_argument("--gather", type=float, default=0, metavar="SECONDS", help="gather events before a reconcile")
    parser.add_argument("--leader-elect", action="store_true")
    parser.add_argument("--lease", type=int, default=3600, metavar="SECONDS", help="how long a leader's lease lasts")
    parser.add_argument("--webhook-after", type=float, metavar="SECONDS", help="serve webhook.yaml, this late")
    options = parser.parse_args()
    client = Client()
    if options.webhook_after is not None:
        threading.Thread(target=serve_webhook, args=[options.webhook_after], daemon=True).start()
    if options.leader_elect:
        Election(client, options.lease, steps_down="split-brain" not in options.bug).win()
    Operator(client, options.bug, options.gather).run()


if __name__ == "__main__":
    main()
