# KubeRay 1.5.0 gives a cluster two head Pods, and stops managing it, if the reply to the create of the first is lost
# while its cache of Pods is late. The head has a generated name, and is added to the Pods that the operator waits for
# only when the create has returned.
#   kubefault run --compare --sandbox -p bugs/two-heads.yaml --rule '{match: {verb: watch, resource: pods}, at: stream, fault: {latency: 500ms}}' --apply package/config/crd/bases --scenario 'kubectl create -f cluster.yaml' -- ray-operator --enable-leader-election=false --metrics-addr=0 --health-probe-bind-address=0
rules:
  - name: two-heads
    match: {verb: create, group: core, resource: pods, object: ray-head-*, step: step-1}
    nth: 1
    at: response
    fault: eof
