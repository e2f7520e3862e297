findings:
- id: bbe210d8
  status: bug
  reason: daskcluster_create_components makes the default DaskWorkerGroup with no owner, and leaves its adoption to a later handler.
  finding: "wrong: after the sample is deleted just before \"create deployments.apps dask-scheduler\", step \"delete\" ends with 1 DaskWorkerGroup dask-default; without it, none"
  fault: overlap
  target: "create deployments.apps dask-scheduler #1, with step \"delete\""
  step: create
  cause: the sample is deleted just before "create deployments.apps dask-scheduler"
  rules:
    - name: overlap-delete-at-create-deployments-apps-in-create-2
      match: {resource: deployments, verb: create, group: apps, object: dask-scheduler, step: create}
      nth: 1
      at: request
      fault: {overlap: delete}
- id: 1d834892
  status: bug
  reason: daskcluster_create_components is a field handler, which kopf goes on retrying while the object is being deleted. It holds the finalizer for as long as the Service is refused.
  finding: "stuck: after spec.scheduler.service.allocateLoadBalancerNodePorts is set to true, step \"clear-for-create-edited-again\" ends with DaskCluster dask still terminating, held by the finalizer kopf.zalando.org/KopfFinalizerMarker"
  fault: edit
  target: DaskCluster spec.scheduler.service.allocateLoadBalancerNodePorts (set to true)
  cause: spec.scheduler.service.allocateLoadBalancerNodePorts is set to true
  steps: {edit: {kind: DaskCluster, name: dask, field: spec.scheduler.service.allocateLoadBalancerNodePorts, change: set to true, patch: [{op: add, path: /spec/scheduler/service/allocateLoadBalancerNodePorts, value: true}]}}
- id: 83366ee0
  status: bug
  reason: The Service is made once, in daskcluster_create_components, and no handler looks at changes to spec.scheduler.
  finding: "wrong: after spec.scheduler.service.publishNotReadyAddresses is set to true, the controller leaves Service dask-scheduler having no spec.publishNotReadyAddresses; created so, \"true\""
  fault: edit
  target: DaskCluster spec.scheduler.service.publishNotReadyAddresses (set to true)
  cause: spec.scheduler.service.publishNotReadyAddresses is set to true
  steps: {edit: {kind: DaskCluster, name: dask, field: spec.scheduler.service.publishNotReadyAddresses, change: set to true, patch: [{op: add, path: /spec/scheduler/service/publishNotReadyAddresses, value: true}]}}
