# yaml-language-server: $schema=schema.json
# The packets of an HTTP/2 connection vanish, so the client's ping goes unanswered.
# Expect, after 45 s: http2: client connection lost
description: HTTP/2 connections go silent.
symptoms: ["http2: client connection lost"]
rules:
  - name: h2-connection-lost
    match: {mode: terminate, protocol: h2}
    at: request
    fault: blackhole
  - name: h2-connection-lost-connection
    match: {mode: passthrough, alpn: h2}
    at: connection
    fault: blackhole
