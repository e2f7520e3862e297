namespace: database-system
resources: [../config, rbac.yaml, manager.yaml]
