# yaml-language-server: $schema=schema.json
# A read is cut part way through its body, with no close_notify and no last chunk.
# Expect, after part of the body: unexpected EOF
description: Reads are cut in the middle of the body.
symptoms: [unexpected EOF, unexpected error when reading response body]
rules:
  - name: midstream-eof
    # Discovery names no resource, so it is spared and the client gets as far as its read.
    match: {mode: terminate, verb: [get, list, watch], resource: "*", upgrade: none}
    at: stream
    after: {bytes: 64}
    fault: eof
  - name: midstream-eof-connection
    # Encrypted bytes: enough for the settings and the first response's head.
    match: {mode: passthrough}
    at: connection
    after: {bytes: 640}
    fault: eof
