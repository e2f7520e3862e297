"""A scenario that deletes a Gadget's Secret the moment that the step before is over. kubectl is too slow to start."""

import subprocess

from gadgets.kube import Client
from gadgets.manager import GADGETS, SECRETS

client = Client()
gadget = {"apiVersion": "example.com/v1", "kind": "Gadget", "metadata": {"name": "small"}, "spec": {"size": 1}}
client.send("POST", GADGETS, gadget)
subprocess.run(["kubefault", "settle", "create"], check=True)
client.send("DELETE", SECRETS)
