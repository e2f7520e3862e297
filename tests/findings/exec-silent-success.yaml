# yaml-language-server: $schema=../../profiles/schema.json
# Found by kubefault explore: cut-exec at create pods/exec box #1.
# Over SPDY, kubectl exec exits 0 before its command has finished.
rules:
  - name: cut-exec-create-pods-exec-1
    match: {verb: create, group: core, resource: pods, subresource: exec}
    nth: 1
    at: stream
    after: {time: 3s}
    fault: eof
