"""--apply takes what kubectl apply takes, means the same by it, and refuses input that is past its limits."""

import json
from pathlib import Path

import pytest

from harness.proxy import run
from harness.sandboxes import definition
from harness.shell import call

# None of these names a namespace, so the same files can go into two.
MANIFESTS = {
    "scaffold.yaml": """
apiVersion: example.test/v1
kind: Gizmo
metadata:
  name: scaffold
  labels: {kept: a, dropped: }
  annotations: {empty: }
spec:
  # TODO(user): Add fields here
""",
    "scalars.yaml": """
apiVersion: example.test/v1
kind: Widget
metadata: {name: scalars}
spec:
  flags: [y, Y, yes, n, NO, on, Off, oN, tRUE, "no", ~, Null]
  numbers: [0644, -010, 0o17, 0x1F, 0b11, 1_000, +1, 08, 2.0, 1e3, 1., .5, -.5, 6.02e+23, 9223372036854775807]
  text: [12:30, 2001-01-01, 2001-12-14T21:59:43.10-05:00, 1.2.3, 1e999, -inf, 0x, 500m, _1, ._5, =, <<]
  tagged: [!!str 1, !!int "1", !!float 1, !!binary aGk=, !mine 1, ! 1]
  keys: {y: a, off: b, "on": c, 010: d, 1.10: e, 1e-7: f, 2001-01-01: g, 1e6: h}
  repeated: {a: 1, a: 2}
  base: &base {p: 1, q: 1}
  merged: {p: 0, <<: [*base, {q: 2, r: 2}], r: 3}
  nulls: {a: , b: [{c: }]}
  escapes: "\\x41\\u00e9\\e\\_ \\
    joined"
  folded: >-
    one
    two

     three
  last: |
    no line end follows""",
    "exported.yaml": """
apiVersion: v1
kind: ConfigMap
metadata:
  name: exported
  uid: 0b9c6d3e-51c5-4a52-8f0e-0d5d7c1a2b3c
  resourceVersion: "123456"
  creationTimestamp: "2024-01-01T00:00:00Z"
  managedFields: [{manager: helm, operation: Update, apiVersion: v1, fieldsType: FieldsV1, fieldsV1: {"f:data": {}}}]
data: {a: b}
""",
    "shared.yaml": "apiVersion: v1\nkind: List\nitems:\n"
    + "- {apiVersion: v1, kind: ConfigMap, metadata: {name: shared}, data: &data {a: b}}\n"
    + "".join(f"- {{apiVersion: v1, kind: ConfigMap, metadata: {{name: s{n}}}, data: *data}}\n" for n in range(120)),
    "twice.yaml": "\n---\n".join(
        f"""
apiVersion: v1
kind: PodTemplate
metadata: {{name: twice, labels: {labels}}}
template:
  spec:
    containers:
      - {{name: a, image: a, env: [{{name: A, value: a}}, {{name: A, value: b}}], resources: {{limits: {{cpu: 0.5}}}}}}
"""
        for labels in ("{first: a}", "{second: b}")
    ),
    "stream.json": '{"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": "one"}, "data": {"a": "\\/"}}\n'
    '{"apiVersion": "v1", "kind": "ConfigMapList", "items": [{"metadata": {"name": "two"}}]}',
    "windows.yml": "\ufeff---\r\napiVersion: v1\r\nkind: ConfigMap\r\n"
    "metadata: {name: crlf}\r\ndata:\r\n  a: |\r\n    b\r\n",
    "old-mac.yaml": "apiVersion: v1\rkind: ConfigMap\rmetadata: {name: cr}\r",
    "deep.yaml": "apiVersion: example.test/v1\nkind: Widget\nmetadata: {name: deep}\nspec: "
    + "{a: " * 99
    + "1"
    + "}" * 99,
}

LAST_APPLIED = "kubectl.kubernetes.io/last-applied-configuration"


def stored(path):
    """The objects of a listing by kind and name, without what tells one write from another."""
    objects = {}
    for each in json.loads(Path(path).read_text())["items"]:
        metadata = each["metadata"]
        for field in ("namespace", "uid", "resourceVersion", "creationTimestamp"):
            del metadata[field]
        metadata.setdefault("annotations", {}).pop(LAST_APPLIED, None)
        objects[each["kind"], metadata["name"]] = each
    return objects


def test_kubectl_and_apply_make_the_same_objects(folder):
    Path("both").mkdir()
    for name, text in MANIFESTS.items():
        Path("both", name).write_bytes(text.encode())
    gizmo = definition("Gizmo")
    schema = {"type": "object", "properties": {"spec": {"type": "object"}}}
    gizmo["spec"]["versions"][0]["schema"]["openAPIV3Schema"] = schema
    # The pod comes before its namespace, and before the service account that the namespace will be given.
    Path("first").mkdir()
    Path("first/a.yaml").write_text(
        "{apiVersion: v1, kind: Pod, metadata: {name: a, namespace: theirs}, spec: {containers: [{name: a, image: a}]}}"
    )
    Path("first/kinds.json").write_text(json.dumps(gizmo) + json.dumps(definition("Widget")))
    Path("namespace.yaml").write_text("{apiVersion: v1, kind: Namespace, metadata: {name: theirs, namespace: stray}}")
    script = """
        kubectl apply -n theirs -f both
        kubectl get -n theirs gizmos,widgets,configmaps,podtemplates -o json >theirs.json
        kubectl get -n default gizmos,widgets,configmaps,podtemplates -o json >ours.json
    """
    flags = ["--apply", "first", "--apply", "both", "--apply", "namespace.yaml"]
    call("kubefault", "run", "--sandbox", *flags, "--", "sh", "-ec", script)
    ours, theirs = stored("ours.json"), stored("theirs.json")
    assert len(theirs) == 131
    assert ours == theirs


def test_a_placeholder_namespace_gets_a_hint(folder):
    Path("service.yaml").write_text("{apiVersion: v1, kind: ConfigMap, metadata: {name: hook, namespace: system}}")
    said = run("--sandbox", "--apply", "service.yaml", "--", "true").stderr
    assert "service.yaml:1: cannot apply ConfigMap hook: there is no namespace `system`" in said
    assert "placeholder for kustomize" in said


def many_aliases():
    """No one document is over the limit, and small maps take the most memory."""
    nested = "{a: " * 90 + "1" + "}" * 90
    return f"a: &a {nested}\nb: [{'*a,' * 900}]\n---\n" * 50


def many_items():
    return '{"items": [' + '{"a":0},' * 7_000_000 + "{}]}"


@pytest.mark.parametrize("text", [many_aliases, many_items])
def test_input_past_the_limits_is_refused_within_a_gibibyte(folder, text):
    Path("large.yaml").write_text(text())
    done = call("sh", "-c", "ulimit -v 1048576; exec kubefault run --sandbox --apply large.yaml -- true", ok=False)
    assert done.returncode == 125 and "over the limit of 1000000 values" in done.stderr
