sandbox: true
apply: [crd.yaml]
sample: [thing.yaml]
command: [kube-rs]
