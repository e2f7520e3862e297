findings:
- id: "07621058"
  status: bug
  reason: ReconcileJobs looks only at the replica types that the spec has now, and the webhook lets one be removed.
  finding: "wrong: after spec.pytorchReplicaSpecs.Master is unset, the controller leaves 1 Pod kubeflow/pytorch-simple-master-0; created so, none"
  fault: edit
  target: PyTorchJob spec.pytorchReplicaSpecs.Master (unset)
  cause: spec.pytorchReplicaSpecs.Master is unset
  steps: {edit: {kind: PyTorchJob, name: pytorch-simple, field: spec.pytorchReplicaSpecs.Master, change: unset, patch: [{op: remove, path: /spec/pytorchReplicaSpecs/Master}]}}
  with:
    - id: b3707164
      finding: the controller leaves PyTorchJob kubeflow/pytorch-simple having status.replicaStatuses.Master.active 1; created so, that is not there (and 1 more field)
    - id: bc4a2168
      finding: the controller leaves 1 Service kubeflow/pytorch-simple-master-0; created so, none
- id: ec65a0db
  status: bug
  reason: onOwnerCreateFunc sets the condition Created on the cached object alone, so it is lost when a newer version replaces that.
  finding: "wrong: after another client's write just before \"update pytorchjobs.kubeflow.org/status pytorch-simple (status.startTime)\", step \"create\" ends with PyTorchJob kubeflow/pytorch-simple having no status.conditions[Created].status; without it, \"True\" (and 5 more fields)"
  fault: conflict
  target: "update pytorchjobs.kubeflow.org/status pytorch-simple (status.startTime) #1"
  step: create
  cause: another client's write just before "update pytorchjobs.kubeflow.org/status pytorch-simple (status.startTime)"
  rules:
    - name: conflict-update-pytorchjobs-kubeflow-org-status-in-create-2
      match: {resource: pytorchjobs, subresource: status, verb: update, group: kubeflow.org, object: pytorch-simple, changes: status.startTime, step: create}
      nth: 1
      at: request
      fault: conflict
- id: e897a7e1
  status: bug
  reason: ReconcileServices creates a replica's Service if there is none, and never updates one that exists.
  finding: "wrong: after spec.pytorchReplicaSpecs.Master.template.spec.containers[0].ports is set to [{\"name\":\"kubefault\",\"containerPort\":909…, the controller leaves Service kubeflow/pytorch-simple-master-0 having no spec.ports[kubefault].name; created so, \"kubefault\" (and 3 more fields)"
  fault: edit
  target: PyTorchJob spec.pytorchReplicaSpecs.Master.template.spec.containers[0].ports (set to [{"name":"kubefault","containerPort":909…)
  cause: spec.pytorchReplicaSpecs.Master.template.spec.containers[0].ports is set to [{"name":"kubefault","containerPort":909…
  steps: {edit: {kind: PyTorchJob, name: pytorch-simple, field: "spec.pytorchReplicaSpecs.Master.template.spec.containers[0].ports", change: "set to [{\"name\":\"kubefault\",\"containerPort\":909…", patch: [{op: add, path: /spec/pytorchReplicaSpecs/Master/template/spec/containers/0/ports, value: [{name: kubefault, containerPort: 9099, protocol: TCP}]}]}}
