findings:
- id: e7af2b72
  status: bug
  reason: The three reconcileAutoscaler functions return at once when autoscaling is off, so the ServiceAccount, Role and RoleBinding stay.
  finding: "wrong: after spec.enableInTreeAutoscaling is set to true, changing it back leaves 1 ServiceAccount raycluster-kuberay; created so, none"
  fault: edit
  target: RayCluster spec.enableInTreeAutoscaling (set to true)
  cause: spec.enableInTreeAutoscaling is set to true
  steps: {edit: {kind: RayCluster, name: raycluster-kuberay, field: spec.enableInTreeAutoscaling, change: set to true, patch: [{op: add, path: /spec/enableInTreeAutoscaling, value: true}]}}
  with:
    - id: 2fada359
      finding: changing it back leaves 1 Role raycluster-kuberay; created so, none
    - id: f66eeeee
      finding: changing it back leaves 1 RoleBinding raycluster-kuberay; created so, none
- id: 7c0dd53d
  status: bug
  reason: reconcileHeadService returns as soon as the Service exists, so no change to it is applied.
  finding: "wrong: after spec.headServiceAnnotations is given the key kubefault.dev/edit, the controller leaves Service raycluster-kuberay-head-svc having no metadata.annotations.kubefault.dev/edit; created so, \"yes\""
  fault: edit
  target: RayCluster spec.headServiceAnnotations (given the key kubefault.dev/edit)
  cause: spec.headServiceAnnotations is given the key kubefault.dev/edit
  steps: {edit: {kind: RayCluster, name: raycluster-kuberay, field: spec.headServiceAnnotations, change: given the key kubefault.dev/edit, patch: [{op: add, path: /spec/headServiceAnnotations, value: {}}, {op: add, path: /spec/headServiceAnnotations/kubefault.dev~1edit, value: "yes"}]}}
- id: 5f71104b
  status: bug
  reason: reconcilePods goes through the worker groups of the present spec, so the pods of one that has gone are never looked at.
  finding: "wrong: after spec.workerGroupSpecs is unset, the controller leaves 1 Pod raycluster-kuberay-workergroup-worker-*; created so, none"
  fault: edit
  target: RayCluster spec.workerGroupSpecs (unset)
  cause: spec.workerGroupSpecs is unset
  steps: {edit: {kind: RayCluster, name: raycluster-kuberay, field: spec.workerGroupSpecs, change: unset, patch: [{op: remove, path: /spec/workerGroupSpecs}]}}
  with:
    - id: cc552b42
      finding: the controller leaves RayCluster raycluster-kuberay having status.availableWorkerReplicas 1; created so, that is not there (and 1 more field)
- id: 28d3c6a7
  status: bug
  reason: calculateStatus clears the condition Suspended only if spec.suspend is false, and not if it is unset.
  finding: "wrong: after spec.suspend is set to true, changing it back leaves no Pod raycluster-kuberay-head-*; created so, 1"
  fault: edit
  target: RayCluster spec.suspend (set to true)
  cause: spec.suspend is set to true
  steps: {edit: {kind: RayCluster, name: raycluster-kuberay, field: spec.suspend, change: set to true, patch: [{op: add, path: /spec/suspend, value: true}], guess: true}}
  with:
    - id: 7b98905b
      finding: changing it back leaves RayCluster raycluster-kuberay having no status.conditions[HeadPodReady].status; created so, "True" (and 8 more fields)
    - id: b45872b4
      finding: changing it back leaves no Pod raycluster-kuberay-workergroup-worker-*; created so, 1
- id: 62b014a2
  status: bug
  reason: InconsistentRayClusterStatus does not compare the desired CPU and memory, so a status in which only they differ is not written.
  finding: "wrong: after spec.workerGroupSpecs[0].replicas is unset, the controller leaves RayCluster raycluster-kuberay having status.desiredCPU 2; created so, 1 (and 1 more field)"
  fault: edit
  target: RayCluster spec.workerGroupSpecs[0].replicas (unset)
  cause: spec.workerGroupSpecs[0].replicas is unset
  steps: {edit: {kind: RayCluster, name: raycluster-kuberay, field: "spec.workerGroupSpecs[0].replicas", change: unset, patch: [{op: remove, path: /spec/workerGroupSpecs/0/replicas}]}}
