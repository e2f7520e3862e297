# sealed-secrets 0.40.0 does not make a deleted Secret again if one read fails. Its delete handler gets the
# SealedSecret from the apiserver before it queues any work, and only logs an error from that.
#   kubefault run --compare --sandbox -p bugs/secret-not-restored.yaml --deploy package/helm/sealed-secrets --sample first.yaml --sample second.yaml -- controller --key-size 2048
rules:
  - name: secret-not-restored
    match: {verb: get, group: bitnami.com, resource: sealedsecrets, object: settings, step: delete-child-secret}
    nth: 1
    at: request
    fault: {status: 500}
