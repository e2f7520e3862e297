# KubeRay 1.5.0 leaves a RayCluster that is deleted and made again with no pods, until its requeue after five minutes.
# Its cache still shows the old cluster, so it makes pods for that, which the garbage collector removes at once. It
# keeps its list of expected pods by the cluster's name, so the new cluster waits for them, and nothing wakes it when the wait expires.
#   kubefault run --compare --sandbox -p bugs/inherits-wait.yaml --apply package/config/crd/bases --sample cluster.yaml --sample smaller.yaml -- ray-operator --enable-leader-election=false --metrics-addr=0 --health-probe-bind-address=0
rules:
  - name: inherits-wait
    match: {group: ray.io, resource: rayclusters, step: delete-and-create}
    nth: 1
    at: event
    fault: hold
