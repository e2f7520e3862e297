# sealed-secrets 0.40.0 never reports a SealedSecret as Synced if another client writes it at the wrong moment. An
# error from the status update is only logged, and later events are ignored unless the spec has changed.
#   kubefault run --compare --sandbox -p bugs/status-lost.yaml --deploy package/helm/sealed-secrets --sample first.yaml --sample second.yaml -- controller --key-size 2048
rules:
  - name: status-lost
    match: {verb: update, group: bitnami.com, resource: sealedsecrets, subresource: status, object: settings, step: create}
    nth: 1
    at: request
    fault: conflict
