# yaml-language-server: $schema=schema.json
# An exec is cut one second after it starts. Over SPDY, kubectl prints no error and exits 0.
# Expect a job that goes green half way through; over WebSocket: close 1006 (abnormal closure)
description: exec is cut after a second, which over SPDY looks like success.
symptoms: [close 1006 (abnormal closure)]
rules:
  - name: exec-cut
    match: {subresource: [exec, attach], code: 101}
    at: stream
    after: {time: 1s}
    fault: eof
