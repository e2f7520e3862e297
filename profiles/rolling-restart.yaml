# yaml-language-server: $schema=schema.json
# At second 5 the apiserver sends GOAWAY, is away for 4 s, then answers 503 with Retry-After for 3 s.
# Expect connection refused and ServiceUnavailable; watches resume without a relist.
description: The apiserver restarts, with GOAWAY, refusal and then 503s.
symptoms: ["connect: connection refused", "The connection to the server … was refused", server sent GOAWAY and closed the connection, before all known HTTP paths have been installed, the server is currently unable to handle the request]
rules:
  - name: restart-goaway
    match: {mode: terminate}
    during: {from: 5s, for: 100ms}
    at: connection
    fault: {goaway: {close: true}}
  - name: restart-away
    during: {from: 5100ms, for: 4s}
    fault: refuse
  - name: restart-not-ready
    match: {mode: terminate}
    during: {from: 9100ms, for: 3s}
    fault:
      status:
        code: 503
        message: the request has been made before all known HTTP paths have been installed, please try again
        retry-after: 5
