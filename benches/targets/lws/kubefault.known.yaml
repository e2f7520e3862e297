findings:
- id: 7bf70bb6
  status: bug
  reason: reconcileHeadlessServices makes the shared Service under the policy Shared, and nothing deletes it under another.
  finding: "wrong: after spec.networkConfig.subdomainPolicy is set to \"UniquePerReplica\", the controller leaves 1 Service leaderworkerset-sample; created so, none"
  fault: edit
  target: LeaderWorkerSet spec.networkConfig.subdomainPolicy (set to "UniquePerReplica")
  cause: spec.networkConfig.subdomainPolicy is set to "UniquePerReplica"
  steps: {edit: {kind: LeaderWorkerSet, name: leaderworkerset-sample, field: spec.networkConfig.subdomainPolicy, change: set to "UniquePerReplica", patch: [{op: add, path: /spec/networkConfig, value: {subdomainPolicy: Shared}}, {op: add, path: /spec/networkConfig/subdomainPolicy, value: UniquePerReplica}]}}
