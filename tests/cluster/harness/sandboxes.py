"""Objects for a sandbox, and ways to see what one leaves behind."""

import json
from contextlib import suppress
from pathlib import Path
from typing import Any

Object = dict[str, Any]


def definition(kind: str) -> Object:
    """A CRD in the group example.test, whose objects may hold anything."""
    plural = f"{kind.lower()}s"
    schema = {"openAPIV3Schema": {"type": "object", "x-kubernetes-preserve-unknown-fields": True}}
    return {
        "apiVersion": "apiextensions.k8s.io/v1",
        "kind": "CustomResourceDefinition",
        "metadata": {"name": f"{plural}.example.test"},
        "spec": {
            "group": "example.test",
            "scope": "Namespaced",
            "names": {"kind": kind, "plural": plural},
            "versions": [{"name": "v1", "served": True, "storage": True, "schema": schema}],
        },
    }


def custom(kind: str, name: str, **metadata: object) -> Object:
    return {"apiVersion": "example.test/v1", "kind": kind, "metadata": {"name": name, **metadata}}


def webhook(name: str, group: str, resource: str) -> Object:
    """It names a Service, and refuses every write to the resource while it cannot be reached."""
    rule = {"apiGroups": [group], "apiVersions": ["*"], "resources": [resource], "operations": ["*"]}
    hook = {
        "name": f"{name}.example.test",
        "clientConfig": {"service": {"name": name, "namespace": "default", "path": "/validate"}},
        "rules": [rule],
        "sideEffects": "None",
        "admissionReviewVersions": ["v1"],
    }
    kind = {"apiVersion": "admissionregistration.k8s.io/v1", "kind": "ValidatingWebhookConfiguration"}
    return {**kind, "metadata": {"name": name}, "webhooks": [hook]}


def documents(*objects: Object) -> str:
    return "\n---\n".join(map(json.dumps, objects))


def processes_in(folder: Path) -> dict[int, str]:
    """The names of the processes that work below a folder. A sandbox's programs work in its own."""
    found = {}
    for process in Path("/proc").glob("[0-9]*"):
        with suppress(OSError):
            if (process / "cwd").readlink().is_relative_to(folder):
                found[int(process.name)] = (process / "comm").read_text().strip()
    return found
