# yaml-language-server: $schema=schema.json
# Nodes are read with an empty devicePath on each attached volume, while the stored Node is whole.
# Expect, from a kubelet: resource name may not be empty
description: Nodes are read with an empty devicePath.
symptoms: [resource name may not be empty]
rules:
  - name: stale-node-read
    match: {verb: [get, list], resource: nodes}
    at: response
    fault: &empty-device-path
      patch: [{op: replace, path: /status/volumesAttached/*/devicePath, value: ""}]
  - name: stale-node-event
    match: {resource: nodes}
    at: event
    fault: *empty-device-path
