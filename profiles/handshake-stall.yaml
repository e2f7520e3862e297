# yaml-language-server: $schema=schema.json
# The server accepts the connection, reads the ClientHello and never answers.
# Expect, after 10 s: net/http: TLS handshake timeout
description: New connections hang in the TLS handshake.
symptoms: ["net/http: TLS handshake timeout"]
rules:
  - name: handshake-stall
    at: handshake
    fault: stall
