sandbox: true
apply: [crd.yaml]
sample: [thing.yaml]
command: [java-operator-sdk]
