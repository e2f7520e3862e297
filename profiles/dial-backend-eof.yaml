# yaml-language-server: $schema=schema.json
# The apiserver reports that its dial to the kubelet was cut, as seen on k3s.
# Expect: Error from server: error dialing backend: EOF
description: exec, attach and port-forward fail as if the apiserver could not reach the kubelet.
symptoms: ["error dialing backend: EOF"]
rules:
  - name: dial-backend-eof
    match: {subresource: [exec, attach, portforward]}
    fault: {status: {code: 500, message: "error dialing backend: EOF"}}
