"""Just enough of a Kubernetes client for the gadget operator. The official one takes seconds to import."""

import base64
import http.client
import json
import os
import ssl
import tempfile
import threading
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

import yaml

Object = dict[str, Any]

RETRY_PAUSE = 0.2
CONTENT_TYPES = {"MERGE": "application/merge-patch+json", "APPLY": "application/apply-patch+yaml"}


class Refused(Exception):
    def __init__(self, code: int, message: str) -> None:
        super().__init__(f"{code}: {message}")
        self.code = code


# A request that ends in one of these may or may not have been carried out.
LOST = (OSError, http.client.HTTPException, json.JSONDecodeError)
FAILURES = (Refused, *LOST)


class Client:
    def __init__(self) -> None:
        config = yaml.safe_load(Path(os.environ["KUBECONFIG"]).read_text())
        cluster = config["clusters"][0]["cluster"]
        user = config["users"][0]["user"]
        self.address = urlsplit(cluster["server"]).netloc
        self.tls = ssl.create_default_context(cadata=base64.b64decode(cluster["certificate-authority-data"]).decode())
        with tempfile.NamedTemporaryFile() as identity:
            identity.write(base64.b64decode(user["client-certificate-data"]))
            identity.write(base64.b64decode(user["client-key-data"]))
            identity.flush()
            self.tls.load_cert_chain(identity.name)

    def open(self, method: str, path: str, body: Object | None = None) -> http.client.HTTPResponse:
        """The method may also be MERGE or APPLY, for the two kinds of patch."""
        connection = http.client.HTTPSConnection(self.address, context=self.tls)
        headers = {"Content-Type": CONTENT_TYPES.get(method, "application/json"), "User-Agent": "gadgets"}
        verb = "PATCH" if method in CONTENT_TYPES else method
        connection.request(verb, path, json.dumps(body) if body else None, headers)
        response = connection.getresponse()
        if response.status >= 400:
            raise Refused(response.status, response.read().decode())
        return response

    def send(self, method: str, path: str, body: Object | None = None) -> Object:
        with self.open(method, path, body) as response:
            answer: Object = json.load(response)
        return answer

    def find(self, path: str) -> Object | None:
        return self.send_if_there("GET", path)

    def delete(self, path: str) -> None:
        self.send_if_there("DELETE", path)

    def send_if_there(self, method: str, path: str) -> Object | None:
        try:
            return self.send(method, path)
        except Refused as refusal:
            if refusal.code == 404:
                return None
            raise


class Informer:
    """Keeps a collection in memory, and tells `handle` of each event. A list counts as an ADDED for each object."""

    def __init__(self, client: Client, path: str, handle: Callable[[str, Object], None]) -> None:
        self.client = client
        self.path = path
        self.handle = handle
        self.cache: dict[str, Object] = {}
        self.synced = threading.Event()

    def run(self) -> None:
        while True:
            try:
                self.watch(self.list())
            except FAILURES as failure:
                print(f"watching {self.path}: {failure!r}", flush=True)
                time.sleep(RETRY_PAUSE)

    def list(self) -> str:
        listed = self.client.send("GET", self.path)
        previous = self.cache
        self.cache = {item["metadata"]["uid"]: item for item in listed["items"]}
        self.synced.set()
        for uid, item in previous.items():
            if uid not in self.cache:
                self.handle("VANISHED", item)
        for item in listed["items"]:
            self.handle("ADDED", item)
        return str(listed["metadata"]["resourceVersion"])

    def watch(self, version: str) -> None:
        with self.client.open("GET", f"{self.path}?watch=true&resourceVersion={version}") as stream:
            for line in stream:
                event = json.loads(line)
                item = event["object"]
                if event["type"] == "ERROR":
                    raise Refused(item["code"], item["message"])
                if event["type"] == "DELETED":
                    self.cache.pop(item["metadata"]["uid"], None)
                else:
                    self.cache[item["metadata"]["uid"]] = item
                self.handle(event["type"], item)
