sandbox: true
searches:
  secret:
    apply: [package/helm/sealed-secrets/crds, rbac.yaml]
    sample: [first.yaml, second.yaml]
    command: [./in-cluster, default, sealed-secrets, controller, --key-size, '2048', --listen-addr, '127.0.0.1:0', --listen-metrics-addr, '127.0.0.1:0']
