# dask-kubernetes 2026.3.0 never gives a cluster its workers if the reply to the create of its Service is lost. The
# handler that makes them is retried only while the phase is Created, and the Service's own handler sets it to Running
# first.
#   kubefault run --compare --sandbox -p bugs/no-workers.yaml --apply package/dask_kubernetes/operator/deployment/helm/dask-kubernetes-operator/crds --scenario 'kubectl create -f cluster.yaml' -- kopf run --standalone --all-namespaces -m dask_kubernetes.operator.controller
rules:
  - name: no-workers
    match: {verb: create, group: core, resource: services, object: dask-scheduler, step: step-1}
    nth: 1
    at: response
    fault: eof
