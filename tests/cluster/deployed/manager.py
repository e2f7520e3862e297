"""Gives each Gadget a ConfigMap. It needs a pod around it: a token, a certificate, fixed ports and a mounted Secret.

After a create whose reply is lost, and only then, it reads the ConfigMap to see whether that landed.
"""

import argparse
import json
import os
import queue
import socket
import ssl
import threading
import time
from base64 import b64decode
from http.client import HTTPResponse, HTTPSConnection
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import yaml
from gadgets.kube import FAILURES, LOST, RETRY_PAUSE, Client, Informer, Object, Refused

ACCOUNT = Path("/var/run/secrets/kubernetes.io/serviceaccount")
GADGETS = "/apis/example.com/v1/namespaces/default/gadgets"
CONFIGMAPS = "/api/v1/namespaces/default/configmaps"
# Later reference runs and confirmations are numbered from here.
FIRST_EXTRA_RUN = 1_000_001
JOBS = "/apis/batch/v1/namespaces/default/jobs"


class PodClient(Client):
    """With `--kubeconfig` it goes by the variable. Otherwise it connects as client-go's InClusterConfig does."""

    def __init__(self, by_kubeconfig: bool) -> None:
        if by_kubeconfig:
            config = yaml.safe_load(Path(os.environ["KUBECONFIG"]).read_text())
            cluster = config["clusters"][0]["cluster"]
            self.address = cluster["server"].removeprefix("https://")
            self.token = config["users"][0]["user"]["token"]
            ca = b64decode(cluster["certificate-authority-data"]).decode()
        else:
            self.token = (ACCOUNT / "token").read_text()
            self.address = f"{os.environ['KUBERNETES_SERVICE_HOST']}:{os.environ['KUBERNETES_SERVICE_PORT']}"
            ca = (ACCOUNT / "ca.crt").read_text()
        self.tls = ssl.create_default_context(cadata=ca)

    def open(self, method: str, path: str, body: Object | None = None) -> HTTPResponse:
        connection = HTTPSConnection(self.address, context=self.tls)
        content_type = "application/merge-patch+json" if method == "PATCH" else "application/json"
        headers = {"Authorization": f"Bearer {self.token}", "Content-Type": content_type}
        connection.request(method, path, json.dumps(body) if body else None, headers)
        response = connection.getresponse()
        if response.status >= 400:
            raise Refused(response.status, response.read().decode())
        return response


def admit(request: Object) -> Object:
    return {"allowed": request["object"]["spec"]["size"] > 0, "status": {"message": "size must be positive"}}


def convert(request: Object) -> Object:
    objects = [{**each, "apiVersion": request["desiredAPIVersion"]} for each in request["objects"]]
    return {"result": {"status": "Success"}, "convertedObjects": objects}


class Webhook(BaseHTTPRequestHandler):
    def do_POST(self) -> None:
        review = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        request = review.pop("request")
        answer = convert(request) if review["kind"] == "ConversionReview" else admit(request)
        review["response"] = {"uid": request["uid"], **answer}
        self.send_response(200)
        self.send_header("Content-Type", "application/json")
        self.end_headers()
        self.wfile.write(json.dumps(review).encode())


def serve_webhook(port: int, folder: Path) -> None:
    tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    tls.load_cert_chain(folder / "tls.crt", folder / "tls.key")
    server = ThreadingHTTPServer(("127.0.0.1", port), Webhook)
    server.socket = tls.wrap_socket(server.socket, server_side=True)
    threading.Thread(target=server.serve_forever, daemon=True).start()


def await_own_secret(client: Client, mounted: Path) -> None:
    """Many operators write a certificate into their Secret, and wait for the kubelet to bring it to them."""
    secret = f"/api/v1/namespaces/{os.environ['POD_NAMESPACE']}/secrets/own"
    client.send("PATCH", secret, {"stringData": {mounted.name: "written"}})
    while not mounted.exists():
        time.sleep(0.05)


def meet_other_trials(folder: Path, count: int) -> None:
    """A trial of the plan goes on only once this many have come this far."""
    trial = int(os.environ["KUBEFAULT_TRIAL"])
    if 1 <= trial < FIRST_EXTRA_RUN:
        (folder / str(trial)).touch()
        while len(list(folder.iterdir())) < count:
            time.sleep(0.05)


def describe_pod(client: Client, machines_port: int) -> None:
    namespace = os.environ["POD_NAMESPACE"]
    pod = client.send("GET", f"/api/v1/namespaces/{namespace}/pods/{os.environ['POD_NAME']}")
    Path("/scratch/written").touch()
    with socket.socket() as probe:
        reaches_the_machine = probe.connect_ex(("127.0.0.1", machines_port)) == 0
    seen = {
        "hostname": socket.gethostname(),
        "reaches_the_machine": reaches_the_machine,
        "owner": pod["metadata"]["ownerReferences"][0]["kind"],
        "settings": Path("/settings.txt").read_text(),
        "greeting": os.environ["GREETING"],
    }
    print(f"pod: {json.dumps(seen)}", flush=True)


class Operator:
    def __init__(self, client: Client, options: argparse.Namespace) -> None:
        self.client = client
        self.options = options
        self.work: queue.Queue[Object] = queue.Queue()

    def run(self) -> None:
        gadgets = Informer(self.client, GADGETS, lambda _, gadget: self.work.put(gadget))
        threading.Thread(target=gadgets.run, daemon=True).start()
        while True:
            gadget = self.work.get()
            try:
                if gadget["metadata"]["uid"] in gadgets.cache and not self.options.idle:
                    self.reconcile(gadget["metadata"])
            except FAILURES as failure:
                print(f"error: reconciling: {failure!r}", flush=True)
                threading.Timer(RETRY_PAUSE, self.work.put, [gadget]).start()

    def reconcile(self, gadget: Object) -> None:
        owner = {"apiVersion": "example.com/v1", "kind": "Gadget", "name": gadget["name"], "uid": gadget["uid"]}
        metadata = {"name": gadget["name"], "ownerReferences": [owner]}
        if self.options.job:
            pod = {"restartPolicy": "Never", "containers": [{"name": "work", "image": "work"}]}
            self.ensure(JOBS, {"metadata": metadata, "spec": {"template": {"spec": pod}}})
        else:
            self.ensure(CONFIGMAPS, {"metadata": metadata})

    def ensure(self, collection: str, child: Object) -> None:
        existing = self.client.send("GET", collection)["items"]
        if any(each["metadata"].get("ownerReferences") == child["metadata"]["ownerReferences"] for each in existing):
            return
        try:
            self.client.send("POST", collection, child)
        except LOST:
            self.client.send("GET", f"{collection}/{child['metadata']['name']}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--kubeconfig", action="store_true")
    parser.add_argument("--port", type=int)
    parser.add_argument("--certificates", type=Path)
    parser.add_argument("--own-secret", type=Path)
    parser.add_argument("--describe", type=int, metavar="PORT", help="print what the pod is like, and try this port")
    parser.add_argument("--idle", action="store_true", help="watch, and do nothing")
    parser.add_argument("--job", action="store_true", help="make a Job in place of the ConfigMap")
    parser.add_argument("--meet", type=Path, help="a folder in which to wait for three other trials")
    parser.add_argument("--only-meet", action="store_true", help="end after that wait")
    parser.add_argument("--also-list", metavar="PATH", help="end if this cannot be listed")
    options = parser.parse_args()
    if options.only_meet:
        meet_other_trials(options.meet, 4)
        return
    client = PodClient(options.kubeconfig)
    if options.port:
        serve_webhook(options.port, options.certificates)
    if options.meet:
        meet_other_trials(options.meet, 4)
    if options.own_secret:
        await_own_secret(client, options.own_secret)
    if options.describe:
        describe_pod(client, options.describe)
    if options.also_list:
        client.send("GET", options.also_list)
    Operator(client, options).run()


if __name__ == "__main__":
    main()
