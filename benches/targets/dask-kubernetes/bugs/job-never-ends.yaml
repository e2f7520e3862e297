# dask-kubernetes 2026.3.0 leaves a finished DaskJob as Running for ever if the reply to the delete of its cluster is
# lost. The handler gets the cluster before it writes the job's status, so every retry fails on the cluster that it
# has deleted.
#   kubefault run --compare --sandbox -p bugs/job-never-ends.yaml --apply package/dask_kubernetes/operator/deployment/helm/dask-kubernetes-operator/crds --scenario ./job-steps -- kopf run --standalone --all-namespaces -m dask_kubernetes.operator.controller
rules:
  - name: job-never-ends
    match: {verb: delete, group: kubernetes.dask.org, resource: daskclusters, object: dask, step: step-2}
    nth: 1
    at: response
    fault: eof
