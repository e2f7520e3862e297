sandbox: true
searches:
  minimal:
    apply: [crd.yaml]
    sample: [thing.yaml]
    command: [kopf, run, --standalone, --all-namespaces, minimal.py]
