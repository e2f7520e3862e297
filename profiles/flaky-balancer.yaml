# yaml-language-server: $schema=schema.json
# A balancer, as seen on AKS, stalls one handshake in eight and drops one exec in ten; a retry works.
# Expect, now and then: net/http: TLS handshake timeout, or unexpected EOF from exec
description: Some handshakes stall and some exec calls are dropped.
symptoms: ["net/http: TLS handshake timeout", "error sending request: Post … unexpected EOF"]
rules:
  - name: balancer-stall
    probability: 12.5%
    at: handshake
    fault: stall
  - name: balancer-drop
    match: {mode: terminate, upgrade: any}
    probability: 10%
    at: request
    fault: eof
  - name: balancer-drop-connection
    match: {mode: passthrough, alpn: none}
    probability: 10%
    at: connection
    fault: eof
