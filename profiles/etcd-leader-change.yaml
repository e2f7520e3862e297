# yaml-language-server: $schema=schema.json
# etcd elects a new leader, and requests fail with a 500 that client-go does not retry.
# Expect: Error from server: etcdserver: leader changed
description: Requests for resources fail with etcd's 500.
symptoms: ["etcdserver: leader changed"]
rules:
  - name: etcd-leader-change
    match: {resource: "*", upgrade: none}
    fault: {status: {code: 500, message: "etcdserver: leader changed"}}
