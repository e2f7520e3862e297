# Errors whose most striking words are not their cause, each with the answers that may come first.
# The texts are made up, and model-labelled.

# Other languages.
- text: "ConnectionResetError: [Errno 104] Connection reset by peer"
  first: [reset-at-request]
- text: "aiohttp.client_exceptions.ClientResponseError: 429, message='Too Many Requests'"
  first: [throttled]
- text: "Error: Premature close"
  first: [watch-cut]

# The cause is inside a wrapper, or beside it.
- text: "Dropping out copy after 0 retries\nerror: unexpected EOF"
  first: [exec-cut]
- text: "unexpected error when reading response body. Please retry. Original error: local error: tls: bad record MAC"
  first: [corrupt]
- text: "unable to retrieve the complete list of server APIs: a.test/v1: the server is currently unable to handle the request"
  first: [group-unavailable]
- text: 'unable to retrieve the complete list of server APIs: apps/v1: Get "https://a/apis/apps/v1": net/http: TLS handshake timeout'
  first: [handshake-stall]
- text: "Error from server (ServiceUnavailable): the server is currently unable to handle the request (get pods)"
  first: [unavailable]
- text: |
    error retrieving resource lock a/b: Get "https://10.0.0.1:443/apis": dial tcp 10.0.0.1:443: connect: connection refused
    leader election lost
  first: [refused]
- text: |
    error retrieving resource lock a/b: Get "https://10.0.0.1:443/apis": context deadline exceeded
    leader election lost
  first: [lost-lease]

# A few words tell two causes apart.
- text: "the object has been modified; please apply your changes to the latest version and try again"
  first: [conflict]
- text: 'Operation cannot be fulfilled on resourcequotas "a": the object has been modified; please apply your changes'
  first: [quota-conflict]
- text: "x509: certificate has expired or is not yet valid: current time 2020-01-01T00:00:00Z is before 2021-01-01T00:00:00Z"
  first: [early-cert]
- text: "x509: certificate has expired or is not yet valid: current time 2022-01-01T00:00:00Z is after 2021-01-01T00:00:00Z"
  first: [expired-cert]
- text: "x509: certificate signed by unknown authority"
  first: [unknown-ca]
- text: 'x509: certificate signed by unknown authority (possibly because of "crypto/rsa: verification error" while trying to verify candidate authority certificate "kubernetes")'
  first: [rotated-ca]
- text: 'error sending request: Post "https://a/api/v1/namespaces/b/pods/c/exec?command=sh": unexpected EOF'
  first: [spdy-drop]
- text: 'Post "https://a/api/v1/namespaces/b/secrets": unexpected EOF'
  first: [lost-write]
- text: '{"level":"error","msg":"Reconciler error","error":"Get \"https://a:6443/api/v1/pods\": EOF\n"}'
  first: [eof-at-request, eof-at-handshake]

# The connection that failed was not the client's.
- text: 'Internal error occurred: failed calling webhook "a.b": Post "https://a.svc:443/?timeout=10s": dial tcp 10.0.0.9:443: connect: connection refused'
  first: [webhook-down]
- text: 'Internal error occurred: failed calling webhook "a.b": Post "https://a.svc:443/?timeout=10s": context deadline exceeded'
  first: [webhook-timeout]
- text: "Error from server: error dialing backend: dial tcp 10.0.0.9:10250: i/o timeout"
  first: [kubelet-unreachable]
- text: "Error from server: error dialing backend: EOF"
  first: [dial-backend-eof]
- text: 'Readiness probe failed: Get "http://10.0.0.9:8081/readyz": dial tcp 10.0.0.9:8081: connect: connection refused'
  first: [pod]
- text: 'Failed to pull image "a/b:1": Head "https://registry.example.com/v2/": net/http: TLS handshake timeout'
  first: [another-server]
- text: "dial tcp 127.0.0.1:2379: connect: connection refused"
  first: [another-server]
- text: "Unable to connect to the server: dial tcp: lookup a.example.com on 10.0.0.2:53: read udp 10.0.0.3:4->10.0.0.2:53: i/o timeout"
  first: [dns]
- text: "The connection to the server localhost:8080 was refused - did you specify the right host or port?"
  first: [kubeconfig]

# A read failed, so a rule on writes would not do.
- text: 'failed to list *v1.A: conversion webhook for a.test/v1, Kind=A failed: Post "https://a.svc:443/convert?timeout=30s": dial tcp 10.0.0.9:443: connect: connection refused'
  first: [conversion-failed]
- text: "failed to list *v1.Pod: etcdserver: too many requests"
  first: [etcd-down]

# These read as if they would last, and may be races.
- text: 'pods is forbidden: User "system:serviceaccount:a:b" cannot list resource "pods" in API group ""'
  first: [forbidden]
- text: 'Error from server (Forbidden): pods "p" is forbidden: error looking up service account x/default: serviceaccount "default" not found'
  first: [no-service-account]
- text: 'Error from server (Forbidden): pods "p" is forbidden: not yet ready to handle request'
  first: [admission-not-ready]
- text: 'pods "p" is forbidden: status unknown for quota: a, resources: pods'
  first: [quota-exceeded]
- text: 'secrets "s" is forbidden: unable to create new content in namespace a because it is being terminated'
  first: [namespace-terminating]
- text: 'A.a.test "a" is invalid: metadata.finalizers: Forbidden: no new finalizers can be added if the object is being deleted, found new finalizers []string{"a"}'
  first: [invalid-for-now]

# The client choked on an answer that was not JSON.
- text: "json.decoder.JSONDecodeError: Expecting value: line 1 column 1 (char 0)"
  first: [balancer-502, throttled]

# No fault is involved.
- text: 'Error from server (Forbidden): admission webhook "a.b" denied the request: no'
  first: [admission]
- text: 'no matches for kind "Ingress" in version "extensions/v1beta1" ensure CRDs are installed first'
  first: [removed-api]
- text: "Error: UPGRADE FAILED: context deadline exceeded"
  first: [deadline]
- text: "e2e.sh: line 9: unexpected EOF while looking for matching `\"'"
  first: [syntax]
- text: "+ kubectl apply -f - <<EOF"
  first: []
- text: "panic: runtime error: invalid memory address or nil pointer dereference at main.go:503"
  first: []
- text: " \n"
  first: []
