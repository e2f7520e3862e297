# yaml-language-server: $schema=schema.json
# For a proxy between the apiserver and a kubelet (--mode passthrough --upstream KUBELET): each dial is cut.
# Expect, from the real apiserver: error dialing backend: EOF
description: Placed in front of a kubelet, cuts the apiserver's dial for real.
symptoms: ["error dialing backend: EOF", "Unable to connect to the server: EOF"]
rules:
  - name: kubelet-hop-eof
    at: handshake
    fault: eof
