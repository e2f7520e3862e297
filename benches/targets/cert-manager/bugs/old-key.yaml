# cert-manager 1.21.4 gives a Certificate that is made again the private key of the one that was deleted. It finds the
# old Secret in its cache, takes it for its own, and applies it to mend its owner reference, which brings it back.
#   kubefault run --compare --sandbox -p bugs/old-key.yaml --apply package/deploy/crds --apply issuer.yaml --scenario ./recreate-steps --settle-time 4s -- cert-manager
rules:
  - name: old-key
    match: {group: core, resource: secrets, step: step-2}
    nth: 1
    at: event
    fault: hold
