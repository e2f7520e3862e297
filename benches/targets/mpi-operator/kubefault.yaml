sandbox: true
searches:
  job:
    apply: [package/manifests/base/kubeflow.org_mpijobs.yaml]
    scenario: ./steps
    command: [mpi-operator, --lock-namespace, default, --kube-api-qps, '50']
