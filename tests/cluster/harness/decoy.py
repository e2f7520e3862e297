"""A stand-in for the user's own cluster, which counts its visitors."""

import json
import socketserver
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler
from pathlib import Path

from harness.ways import KUBECONFIG_VARIABLES, SERVER_VARIABLES


class Refusal(BaseHTTPRequestHandler):
    def refuse(self) -> None:
        self.send_error(403)

    do_GET = do_POST = refuse

    def log_message(self, format: str, *args: object) -> None:
        pass


class Decoy(socketserver.ThreadingTCPServer):
    daemon_threads = True

    def __init__(self, home: Path) -> None:
        super().__init__(("127.0.0.1", 0), Refusal)
        self.visits = 0
        self.home = home
        self.kubeconfig = home / ".kube/config"
        port = self.server_address[1]
        self.url = f"http://127.0.0.1:{port}"
        self._write_home()
        self.env = {
            "HOME": str(home),
            "KUBERNETES_SERVICE_HOST": "127.0.0.1",
            "KUBERNETES_SERVICE_PORT": str(port),
            "KUBECTL_KUBERC": "true",
            **dict.fromkeys(["KUBECONFIG", *KUBECONFIG_VARIABLES], str(self.kubeconfig)),
            **dict.fromkeys(["HELM_KUBEAPISERVER", *SERVER_VARIABLES], self.url),
        }
        """With these, every way leads here."""

    def verify_request(self, request: object, client_address: object) -> bool:
        """A connection counts, even one that fails its handshake."""
        self.visits += 1
        return True

    def take_visits(self) -> int:
        visits, self.visits = self.visits, 0
        return visits

    def _write_home(self) -> None:
        config = {
            "apiVersion": "v1",
            "kind": "Config",
            "current-context": "production",
            "contexts": [{"name": "production", "context": {"cluster": "production", "user": "production"}}],
            "clusters": [{"name": "production", "cluster": {"server": self.url}}],
            "users": [{"name": "production", "user": {}}],
        }
        preferences = {
            "apiVersion": "kubectl.config.k8s.io/v1beta1",
            "kind": "Preference",
            "defaults": [{"command": "version", "options": [{"name": "server", "default": self.url}]}],
        }
        self.kubeconfig.parent.mkdir(parents=True)
        self.kubeconfig.write_text(json.dumps(config))
        self.kubeconfig.with_name("kuberc").write_text(json.dumps(preferences))


@contextmanager
def running(home: Path) -> Iterator[Decoy]:
    with Decoy(home) as decoy:
        threading.Thread(target=decoy.serve_forever, args=[0.05]).start()
        try:
            yield decoy
        finally:
            decoy.shutdown()
