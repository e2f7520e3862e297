# Wordings that the suite does not make a client print: those of other releases, other systems and other
# libraries. Each was looked up in the program under `from`, or in its list of messages, and the causes
# given for it are model-labelled. `telling` and `vague` are as in phrases.yaml.

- from: Go
  telling:
    "certificate is valid for … not": [wrong-name]
    "certificate is not valid for any names": [wrong-name]
    "certificate is not trusted": [unknown-ca]
    "oversized record received": [garbage, plain-http]
    "tls: expired certificate": [client-cert-refused]
    "tls: certificate required": [client-cert-refused]
    "tls: unknown certificate authority": [client-cert-refused]
    "server closed idle connection": [eof-at-request]
    "client connection force closed via ClientConn.Close": [h2-connection-lost]
    "Transport received Server's graceful shutdown GOAWAY": [goaway]
    "Transport received GOAWAY from server": [goaway]
    "request canceled while waiting for connection": [unreachable, handshake-stall]
    "timeout awaiting response headers": [request-stall]
    "Client.Timeout exceeded while reading body": [body-stall]
    "http2: client conn is closed": [h2-connection-lost, eof-at-request]
    "broken pipe": [upload-cut, exec-cut]
    "malformed HTTP response": [garbage]
    "read tcp … i/o timeout": [request-stall, idle-drop]
    "read: connection timed out": [idle-drop]
    "read: operation timed out": [idle-drop]
    "connect: connection timed out": [unreachable]
    "connect: operation timed out": [unreachable]
  vague:
    "stream error: stream ID": [stream-reset]
    "use of closed network connection": [eof-at-request, h2-connection-lost]

- from: client-go and kubectl
  telling:
    "Dropping out copy after": [exec-cut]
    "error reading from error stream": [exec-cut]
    "Unexpected EOF during watch stream event decoding …": [watch-cut]
    "watch closed before UntilWithoutRetry timeout": [watch-ended, watch-cut]
    "empty response for": [stale-discovery]
    "the server is currently unable to handle the request (get … metrics.k8s.io)": [group-unavailable]
    "unable to retrieve the complete list of server APIs … the server could not find the requested resource": [crd-not-served]
    "couldn't get resource list for … the server could not find the requested resource": [crd-not-served]
  vague:
    "unable to decode an event from the watch stream": [watch-cut, stream-reset]
    "error retrieving resource lock": [lost-lease]
    "<!DOCTYPE html": [login-page]
    "websocket: bad handshake": [upgrade-stripped]
    "unable to upgrade connection": [upgrade-stripped]

- from: kube-apiserver
  telling:
    "The resourceVersion for the provided watch is too old": [watch-expired]
    "required revision has been compacted": [watch-expired, page-expired]
    "service account token has expired": [expired-token]
    "invalid bearer token": [expired-token, unauthorized]
    "error trying to reach service …": [unavailable, group-unavailable]
    "dial tcp … :10250 …": [kubelet-unreachable]
    ": 10250 …": [kubelet-unreachable]
    "attempting to grant RBAC permissions not currently held": [forbidden]
    "No API token found for service account": [no-service-account]
    "status unknown for quota": [quota-exceeded]
    "is invalid: … provided IP is already allocated": [invalid-for-now]
    "is invalid: … no new finalizers can be added if the object is being deleted": [invalid-for-now]
    "Handler timeout": [server-timeout]
    "etcdserver: too many requests": [etcd-down]
    "etcdserver: request is too large": [etcd-refuses]
    "etcdserver: server stopped": [etcd-down]
    "Error from server: rpc error …": [etcd-down]
    "rpc error: … trying to send message larger than max": [etcd-refuses]
    "failed calling admission webhook …": [webhook-down]
  vague:
    "Internal error occurred": [server-error]
    "transport is closing": [etcd-down]
    "Precondition failed: UID in precondition": [precondition-failed]

- from: Windows
  telling:
    "forcibly closed by the remote host": [reset-at-request, reset-at-handshake]
    "target machine actively refused it": [refused]
    "connected party did not properly respond after a period of time": [unreachable]

- from: OkHttp
  telling:
    "unexpected end of stream": [midstream-eof, eof-at-request]
    "ConnectionShutdownException": [goaway]
    "sent ping but didn't receive pong within": [h2-connection-lost, idle-drop]
  vague:
    "Expected HTTP 101 response but was '200": [upgrade-stripped]
    "Expected HTTP 101 response but was '400": [upgrade-stripped]
    "stream was reset": [stream-reset]
    "EOFException": [watch-cut, eof-at-request]

- from: Netty
  telling:
    "handshake timed out": [handshake-stall]
    "connection timed out after": [unreachable]

- from: the JDK
  telling:
    "Path does not chain with any of the trust anchors": [unknown-ca]
    "Connection or outbound has been closed": [upload-cut]
    "GOAWAY received": [goaway]
    "header parser received no bytes": [eof-at-request]

- from: Python, requests and urllib3
  telling:
    "InvalidChunkLength": [watch-cut, midstream-eof]
    "ChunkedEncodingError": [watch-cut, midstream-eof]
    "Connection is already closed": [exec-cut]
    "hostname … doesn't match": [wrong-name]
    "The write operation timed out": [upload-stall]
    "Request Entity Too Large": [balancer-413, too-large]
    "self-signed certificate": [unknown-ca]
    "BrokenPipeError": [upload-cut, exec-cut]
  vague:
    "too many 429 error responses": [throttled]
    "Handshake status 200": [upgrade-stripped]

- from: aiohttp and asyncio
  telling:
    "Timeout on reading data from socket": [request-stall, idle-drop]
    "Connection timeout to host": [unreachable]
    "SSL handshake is taking longer than": [handshake-stall]
    "Cannot write to closing transport": [eof-at-request, upload-cut]

- from: hyper
  telling:
    "connection closed before message completed": [eof-at-request]
    "IncompleteMessage": [eof-at-request]
    "unexpected EOF during chunk size line": [watch-cut]

- from: Node.js, node-fetch and request
  telling:
    "socket hang up": [eof-at-request]
    "Unexpected token '<'": [login-page]
    "Headers Timeout Error": [request-stall]
    "Body Timeout Error": [body-stall, idle-drop]
    "ESOCKETTIMEDOUT": [request-stall, idle-drop]
    "ERR_HTTP2_GOAWAY_SESSION": [goaway]
    "SELF_SIGNED_CERT_IN_CHAIN": [unknown-ca]
    "Premature close": [watch-cut, midstream-eof]
    "ERR_STREAM_PREMATURE_CLOSE": [watch-cut, midstream-eof]
    "read ETIMEDOUT": [idle-drop]
    "connect ETIMEDOUT": [unreachable]
    "write EPIPE": [upload-cut]
    "Error: aborted": [watch-cut, midstream-eof]
