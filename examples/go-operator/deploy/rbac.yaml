apiVersion: v1
kind: ServiceAccount
metadata:
  name: database-operator
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: database-operator
rules:
  - {apiGroups: [example.com], resources: [databases, databases/status], verbs: [get, list, watch, update]}
  - {apiGroups: [""], resources: [secrets, configmaps, services], verbs: [list, watch, create, update, delete]}
  - {apiGroups: [apps], resources: [deployments], verbs: [list, watch, create, update]}
  - {apiGroups: [coordination.k8s.io], resources: [leases], verbs: [get, create, update]}
  - {apiGroups: [""], resources: [events], verbs: [create, patch]}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: database-operator
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: database-operator}
subjects:
  - {kind: ServiceAccount, name: database-operator}
