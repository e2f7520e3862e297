# yaml-language-server: $schema=schema.json
# From second 5 to 15 the server is away. Delete a pod then: its watcher never sees DELETED and must relist.
# Expect connection refused, then on the resumed watch: too old resource version
description: An outage, after which the resumed watch of pods has expired.
symptoms: [too old resource version, "connect: connection refused"]
rules:
  - name: cut-off
    during: {from: 5s, for: 10s}
    fault: refuse
  - name: watch-expired
    match: {verb: watch, resource: pods, query: {resourceVersion: "*"}}
    during: {from: 15s}
    times: 1
    fault: expire
