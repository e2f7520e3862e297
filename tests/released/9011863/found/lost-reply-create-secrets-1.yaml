# Found by kubefault explore: lost-reply at create secrets sh.helm.release.v1.app.v1 #1.
# Result: stuck; after a lost reply to "create secrets sh.helm.release.v1.app.v1", the command fails, and running it again ends in exit 1: Error: INSTALLATION FAILED: release name check failed: cannot reuse a name that is still in use
#   kubefault run --compare -p found/lost-reply-create-secrets-1.yaml --sandbox --offline --patience 2s --settle-time 500ms -- helm install app chart --wait
rules:
  - name: lost-reply-create-secrets-1
    match: {verb: create, group: core, resource: secrets, object: sh.helm.release.v1.app.v1}
    nth: 1
    at: response
    fault: eof
