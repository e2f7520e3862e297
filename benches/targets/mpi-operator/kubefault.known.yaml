findings:
- id: 1432c0d8
  status: bug
  reason: enqueueMPIJob queues every event with AddRateLimited, so a burst of events delays the next reconcile by minutes.
  finding: "wrong: after a late watch of mpijobs.kubeflow.org, step \"delete-and-create\" ends with no ConfigMap pi-config; without it, 1"
  fault: lag
  target: watch mpijobs.kubeflow.org
  step: delete-and-create
  cause: a late watch of mpijobs.kubeflow.org
  with:
    - id: 2669b3f9
      finding: step "delete-and-create" ends with no Job pi-launcher; without it, 1
    - id: 2688513a
      finding: step "delete-and-create" ends with MPIJob pi having no status.conditions[Created].status; without it, "True" (and 14 more fields)
    - id: 55c1960e
      finding: step "delete-and-create" ends with no Secret pi-ssh; without it, 1
    - id: 7fdae668
      finding: step "delete-and-create" ends with no Service pi; without it, 1
    - id: c0d5ddc3
      finding: step "delete-and-create" ends with no Pod pi-worker-0; without it, 1 (and 1 more like it)
  rules:
    - name: lag-watch-mpijobs-kubeflow-org-in-delete-and-create-1
      match: {resource: mpijobs, group: kubeflow.org, step: delete-and-create}
      nth: 1
      at: event
      fault: hold
- id: 4f71240d
  status: bug
  reason: syncHandler updates a launcher Job that exists only to suspend or resume it, so a changed runPolicy never reaches it.
  finding: "wrong: after spec.runPolicy is unset, the controller leaves Job pi-launcher having spec.ttlSecondsAfterFinished 60; created so, that is not there"
  fault: edit
  target: MPIJob spec.runPolicy (unset)
  cause: spec.runPolicy is unset
  steps: {edit: {kind: MPIJob, name: pi, field: spec.runPolicy, change: unset, patch: [{op: remove, path: /spec/runPolicy}]}}
- id: a8b143ff
  status: bug
  reason: getOrCreateWorker returns at once if the spec has no Worker, before the code that removes surplus pods.
  finding: "wrong: after spec.mpiReplicaSpecs.Worker is unset, the controller leaves 1 Pod pi-worker-0; created so, none (and 1 more like it)"
  fault: edit
  target: MPIJob spec.mpiReplicaSpecs.Worker (unset)
  cause: spec.mpiReplicaSpecs.Worker is unset
  steps: {edit: {kind: MPIJob, name: pi, field: spec.mpiReplicaSpecs.Worker, change: unset, patch: [{op: remove, path: /spec/mpiReplicaSpecs/Worker}]}}
  with:
    - id: baf0a2eb
      finding: the controller leaves ConfigMap pi-config having data.discover_hosts.sh "#!/bin/sh\necho pi-worker-0.pi.default.svc\necho pi-worker-1.pi.default.svc\n"; created so, "#!/bin/sh\n"
- id: c7d9736f
  status: bug
  reason: To resume, syncHandler updates the status of the launcher's Job, and the shipped ClusterRole has no rule for jobs/status.
  finding: "wrong: after spec.runPolicy.suspend is set to true, RBAC refuses a request of the controller's; its ServiceAccount needs the rule {apiGroups: [\"batch\"], resources: [jobs/status], verbs: [update]} in a role that holds in the namespace default"
  fault: edit
  target: MPIJob spec.runPolicy.suspend (set to true)
  cause: spec.runPolicy.suspend is set to true
  steps: {edit: {kind: MPIJob, name: pi, field: spec.runPolicy.suspend, change: set to true, patch: [{op: add, path: /spec/runPolicy/suspend, value: true}], guess: true}}
