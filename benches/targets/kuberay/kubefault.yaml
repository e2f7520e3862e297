sandbox: true
apply: [package/config/crd/bases]
command: [ray-operator, --enable-leader-election=false, --metrics-addr=0, --health-probe-bind-address=0]
searches:
  cluster:
    sample: [cluster.yaml, smaller.yaml]
  lagging:
    rule: [{match: {verb: watch, resource: pods}, at: stream, fault: {latency: 500ms}}]
    scenario: kubectl create -f cluster.yaml
