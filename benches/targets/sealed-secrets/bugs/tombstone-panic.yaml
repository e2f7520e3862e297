# sealed-secrets 0.40.0 panics when its watch expires and misses the deletion of a Secret that it manages. The
# informer then hands its delete handler a DeletedFinalStateUnknown, which the handler asserts to be a Secret.
#   kubefault run --compare --sandbox -p bugs/tombstone-panic.yaml --deploy package/helm/sealed-secrets --sample first.yaml --sample second.yaml -- controller --key-size 2048
rules:
  - name: tombstone-panic
    match: {group: core, resource: secrets, step: delete-child-secret}
    nth: 1
    at: event
    fault: {hold: {then: expire}}
