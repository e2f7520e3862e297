findings:
- id: 7bf70bb6
  status: bug
  reason: reconcileHeadlessServices makes the shared Service under the policy Shared, and nothing deletes it under another.
  finding: "wrong: after spec.networkConfig.subdomainPolicy is set to \"UniquePerReplica\", the controller leaves 1 Service leaderworkerset-sample; created so, none"
  fault: edit
  target: LeaderWorkerSet spec.networkConfig.subdomainPolicy (set to "UniquePerReplica")
  cause: spec.networkConfig.subdomainPolicy is set to "UniquePerReplica"
  steps: {edit: {kind: LeaderWorkerSet, name: leaderworkerset-sample, field: spec.networkConfig.subdomainPolicy, change: set to "UniquePerReplica", patch: [{op: add, path: /spec/networkConfig, value: {subdomainPolicy: Shared}}, {op: add, path: /spec/networkConfig/subdomainPolicy, value: UniquePerReplica}]}}
- id: be0a579c
  status: bug
  reason: Reconcile reads the LeaderWorkerSet from the cache, and its apply puts the owner reference back on the orphaned StatefulSet.
  finding: "wrong: after a late watch of leaderworkersets.leaderworkerset.x-k8s.io while the sample is deleted with --cascade=orphan, step \"delete-orphan\" ends with no StatefulSet leaderworkerset-sample; without it, 1"
  fault: cascade
  target: watch leaderworkersets.leaderworkerset.x-k8s.io
  step: delete-orphan
  cause: a late watch of leaderworkersets.leaderworkerset.x-k8s.io while the sample is deleted with --cascade=orphan
  steps: {cascade: orphan}
  rules:
    - name: cascade-watch-leaderworkersets-leaderworkerset-x-k8s-io-in-delete-orphan-1
      match: {resource: leaderworkersets, group: leaderworkerset.x-k8s.io, step: delete-orphan}
      nth: 1
      at: event
      fault: hold
