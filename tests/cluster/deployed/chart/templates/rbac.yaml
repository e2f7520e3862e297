apiVersion: v1
kind: ServiceAccount
metadata: {name: gadgets, namespace: gadgets}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata: {name: gadgets}
rules:
  - {apiGroups: [example.com], resources: ["*"], verbs: [list, watch]}
  - {apiGroups: [""], resources: [configmaps], verbs: {{ toJson .Values.verbs }}}
  - {apiGroups: [""], resources: [secrets], resourceNames: [own], verbs: [patch]}
  - {apiGroups: [""], resources: [pods], verbs: [get]}
  - {apiGroups: [batch], resources: [jobs], verbs: [list, create]}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata: {name: gadgets}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: gadgets}
subjects:
  - {kind: ServiceAccount, name: gadgets, namespace: gadgets}
