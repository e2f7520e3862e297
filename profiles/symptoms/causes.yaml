# Everything that `kubefault profiles --for` can offer. Of two causes that fit a text equally well, the
# earlier comes first, so the common and simple ones are at the top of each part.
#
#   name   A built-in, unless there is a rule.
#   rule   What to give to --rule. It is printed in single quotes, so it must hold none.
#   flags  What else `kubefault run` needs.
#   twice  The error comes from the run after the one that the fault spoils, so the command is run twice.
#   what   What happened, for a rule. A built-in has its description.
#   when   The traffic that it is confined to, as phrases.yaml lists under `traffic`.

# A connection is cut.
- name: eof-at-request
  rule: "{at: request, fault: eof}"
  what: The connection is closed before the request is answered.
- name: midstream-eof
- name: reset-at-request
  rule: "{at: request, fault: reset}"
  what: The connection is reset before the request is answered.
- name: eof-at-handshake
  rule: "{at: handshake, fault: eof}"
  what: A balancer accepts the connection and closes it.
- name: reset-at-handshake
  rule: "{at: handshake, fault: reset}"
  what: A balancer accepts the connection and resets it.
- name: reset-in-body
  rule: '{match: {resource: "*"}, at: stream, after: {bytes: 64}, fault: reset}'
  what: The connection is reset in the middle of the body.
- name: watch-cut
  rule: "{match: {verb: watch}, at: stream, after: {time: 1s}, fault: eof}"
  what: A watch's connection is closed between two events.
  when: watch
- name: watch-reset
  rule: "{match: {verb: watch}, at: stream, after: {time: 1s}, fault: reset}"
  what: A watch's connection is reset.
  when: watch
- name: watch-ended
  rule: "{match: {verb: watch}, at: stream, fault: end}"
  what: A watch ends cleanly before its first event.
  when: watch
- name: spdy-drop
  when: exec
- name: exec-cut
  when: exec
- name: forward-cut
  rule: "{match: {subresource: portforward, code: 101}, at: stream, after: {time: 1s}, fault: eof}"
  what: A port-forward's connection is closed while it runs.
  when: exec
- name: lost-write
  when: create
- name: upload-cut
  rule: "{direction: upload, at: connection, after: {bytes: 16KiB}, fault: reset}"
  what: The connection is reset while the client sends a large body.
  when: upload
- name: goaway
  rule: "{fault: {goaway: {close: true}}}"
  what: The server sends GOAWAY and closes the connection with a request under way.
- name: stream-reset
  rule: "{at: stream, after: {bytes: 77}, fault: {rst-stream: internal-error}}"
  what: One HTTP/2 stream is reset, as when the apiserver or a proxy times out in a body.
- name: stream-refused
  rule: "{fault: {rst-stream: refused-stream}}"
  what: The server refuses each HTTP/2 stream.

# Nothing answers.
- name: refused
  rule: "{fault: refuse}"
  what: Nothing listens on the apiserver's port.
- name: request-stall
  rule: '{match: {resource: "*"}, fault: stall}'
  what: A request is never answered, so the client's own timeout ends it.
- name: unreachable
  rule: "{at: listen, fault: blackhole}"
  what: Attempts to connect get no answer.
- name: handshake-stall
- name: body-stall
  rule: '{match: {resource: "*"}, at: stream, after: {bytes: 64}, fault: stall}'
  what: An answer stops in the middle of its body.
- name: upload-stall
  rule: "{match: {size: 100KiB..}, direction: upload, after: {bytes: 64KiB}, fault: stall}"
  what: A large write stops on its way to the apiserver.
  when: upload
- name: exec-stall
  rule: "{match: {upgrade: any, code: 101}, at: stream, fault: stall}"
  what: An exec or a port-forward is accepted, and then nothing comes back.
  when: exec
- name: h2-connection-lost
- name: idle-drop
- name: lost-lease
  when: lease

# TLS fails.
- name: unknown-ca
  rule: "{fault: {bad-cert: unknown-ca}}"
  what: The server's certificate comes from a CA that the client does not trust.
- name: rotated-ca
  rule: "{fault: {bad-cert: rotated}}"
  what: The cluster has a new CA of the same name, and the client holds the old one.
- name: expired-cert
  rule: "{fault: {bad-cert: expired}}"
  what: The server's certificate has expired.
- name: early-cert
  rule: "{fault: {bad-cert: not-yet-valid}}"
  what: The server's certificate is not valid yet, as when the client's clock is behind.
- name: wrong-name
  rule: "{fault: {bad-cert: wrong-name}}"
  what: The server's certificate is for another name or address.
- name: garbage
  rule: "{fault: garbage}"
  what: Whatever answers on the port does not speak TLS.
- name: plain-http
  rule: '{fault: {garbage: "HTTP/1.1 400 Bad Request\r\n\r\n"}}'
  what: A server of plain HTTP answers on the port.
- name: tls-alert
  rule: "{fault: {alert: internal-error}}"
  what: The server ends the handshake with an alert, as when it has no certificate yet.
- name: tls-handshake-failure
  rule: "{fault: {alert: handshake-failure}}"
  what: The server finds nothing in the client's hello that it accepts.
- name: client-cert-refused
  rule: "{fault: {alert: bad-certificate}}"
  what: The server refuses the client's certificate.
- name: corrupt
  rule: "{at: connection, after: {bytes: 256}, fault: corrupt}"
  what: Encrypted bytes are damaged on the way.

# The apiserver says no.
- name: throttled
- name: cold-cache
- name: unauthorized
  rule: "{fault: {status: 401}}"
  what: The apiserver does not accept the client's credential.
- name: expired-token
- name: conflict
  rule: "{match: {verb: [update, patch]}, fault: {status: 409}}"
  what: Another client wrote the object since this one read it.
- name: quota-conflict
- name: precondition-failed
  rule: >-
    {match: {verb: [update, delete]}, fault: {status: {code: 409, reason: Conflict,
    message: "the ResourceVersion in the precondition (1) does not match the ResourceVersion in record (2)"}}}
  what: The object was changed or made anew since the client read it. Put your own error in the message.
- name: forbidden
  rule: '{match: {resource: "*"}, fault: {status: 403}}'
  what: RBAC says no. If the user does have the role, the apiserver has only just started, or the binding is new.
- name: admission-not-ready
  rule: >-
    {match: {verb: [create, update, patch]}, fault: {status: {code: 403,
    message: "forbidden: not yet ready to handle request"}}}
  what: The apiserver has only just started, and an admission plugin has not filled its cache.
- name: no-service-account
  rule: >-
    {match: {verb: create, resource: pods}, fault: {status: {code: 403, message: "pods \"p\" is forbidden:
    error looking up service account default/default: serviceaccount \"default\" not found"}}}
  what: A pod is made before its ServiceAccount. A new namespace gets its default one a moment later.
- name: namespace-terminating
  rule: >-
    {match: {verb: create, namespace: "*"}, fault: {status: {code: 403, details: {causes: [{reason: NamespaceTerminating}]},
    message: "forbidden: unable to create new content in namespace default because it is being terminated"}}}
  what: The namespace is still being deleted, as when a test uses one name again.
- name: quota-exceeded
  rule: '{match: {verb: create, namespace: "*"}, fault: {status: {code: 403, message: "forbidden: exceeded quota: team"}}}'
  what: A quota is full, or its controller has not caught up with what it holds. Put your own error in the message.
- name: invalid-for-now
  rule: >-
    {match: {verb: [create, update, patch]}, fault: {status: {code: 422, details: {}, message: "Service \"s\" is invalid:
    spec.ports[0].nodePort: Invalid value: 30000: provided port is already allocated"}}}
  what: A write is invalid only while something is still being deleted. Put your own error in the message.
- name: watch-expired
  rule: "{match: {verb: watch}, fault: expire}"
  what: A watch asks for a version that the apiserver no longer has.
- name: page-expired
  rule: "{match: {verb: list}, fault: expire}"
  what: etcd is compacted between two pages of a list.
- name: list-expired
  rule: "{match: {verb: list}, fault: {status: 410}}"
  what: A list asks for a version that etcd has compacted.
- name: missed-delete
- name: unseen-delete
- name: version-too-large
- name: etcd-timeout
  rule: '{match: {resource: "*"}, fault: {status: 500}}'
  what: The apiserver answers 500, as when etcd is too slow.
- name: etcd-leader-change
- name: etcd-down
  rule: '{match: {resource: "*"}, fault: {status: {code: 500, message: "etcdserver: no leader"}}}'
  what: etcd serves neither reads nor writes, and the apiserver passes that on. Put your own error in the message.
- name: etcd-refuses
  rule: '{match: {verb: [create, update, patch]}, fault: {status: {code: 500, message: "etcdserver: mvcc: database space exceeded"}}}'
  what: etcd turns a write down, and the apiserver passes that on. Put your own error in the message.
- name: server-error
  rule: >-
    {match: {verb: [create, update, patch]}, fault: {status: {code: 500, reason: InternalError,
    message: "Internal error occurred: resource quota evaluation timed out"}}}
  what: The apiserver fails a write with a 500. Put your own error in the message.
- name: release-stuck
  rule: "{match: {verb: update, resource: secrets, object: sh.helm.release.*}, fault: {status: 500}}"
  twice: true
  what: helm cannot record that a release is done, so it stays pending and the next upgrade fails.
- name: server-timeout
  rule: '{match: {resource: "*"}, fault: {status: 504}}'
  what: The apiserver gives up on a request that takes too long.
- name: unavailable
  rule: '{match: {resource: "*"}, fault: {status: {code: 503, plain: true, message: service unavailable, retry-after: none}}}'
  what: A balancer or the apiserver answers 503, having nothing behind it to ask.
- name: shutting-down
  rule: "{fault: {status: 503}}"
  what: The apiserver is shutting down.
- name: rolling-restart
- name: too-large
  rule: "{match: {verb: [create, update, patch]}, fault: {status: 413}}"
  what: A write is over the apiserver's limit of 3 MiB.
- name: webhook-down
  rule: >-
    {match: {verb: [create, update, patch]}, fault: {status: {code: 500, reason: InternalError,
    message: "Internal error occurred: failed calling webhook \"hook.example.com\": connect: connection refused"}}}
  what: The apiserver cannot call an admission webhook. Put your own error in the message.
- name: webhook-timeout
- name: conversion-failed
  rule: >-
    {match: {verb: [get, list], resource: "*"}, fault: {status: {code: 500,
    message: "conversion webhook for example.com/v1, Kind=A failed: connect: connection refused"}}}
  what: The apiserver cannot convert a custom resource, so reads fail. Put your own resource in the match.
- name: kubelet-unreachable
  rule: >-
    {match: {subresource: [exec, attach, portforward, log]}, fault: {status: {code: 500,
    message: "error dialing backend: dial tcp 10.0.0.9:10250: i/o timeout"}}}
  what: The apiserver cannot reach a kubelet. Put your own error in the message.
- name: dial-backend-eof
- name: stale-node

# Discovery fails.
- name: group-unavailable
- name: stale-discovery
- name: crd-not-served
- name: discovery-error
  rule: '{match: {not: {resource: "*"}}, fault: {status: 500}}'
  what: The apiserver answers 500 when it is asked for its version, its APIs or their schemas.

# Something in front of the apiserver answers.
- name: login-page
  rule: '{fault: {respond: {code: 200, headers: {Content-Type: text/html}, body: "<html>Sign in</html>"}}}'
  what: A gateway answers 200 with a web page in place of the apiserver's answer.
- name: balancer-502
- name: balancer-413
- name: balancer-504
  rule: '{match: {resource: "*"}, fault: {status: {code: 504, plain: true, message: Gateway Timeout}}}'
  what: A balancer gives up waiting for the apiserver.
- name: upgrade-stripped
  rule: "{fault: strip-upgrade}"
  what: A balancer removes the headers that upgrade an exec or a port-forward.
- name: connect-hang
  flags: [--via-connect]
  when: proxy

# These repeat the errors of others, so they come last.
- name: flaky-balancer
- name: kubelet-hop-eof
  flags: [--mode, passthrough, --upstream, "KUBELET:10250"]
