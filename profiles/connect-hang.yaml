# yaml-language-server: $schema=schema.json
# An HTTP proxy sits on a CONNECT for 25 minutes and then refuses it. Needs --via-connect.
# Expect a long hang, then: Service Unavailable
description: An HTTP proxy hangs on CONNECT, then answers 503.
symptoms: [Service Unavailable]
rules:
  - name: connect-hang
    # A CONNECT does not say what it is for. `kubectl exec` reads the pod through its first tunnel;
    # add `nth: 2` to hang only the exec itself.
    at: tunnel
    fault: [{delay: 25m}, {status: 503}]
