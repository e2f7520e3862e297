# yaml-language-server: $schema=schema.json
# The connection of exec, attach or port-forward is closed before the upgrade is answered.
# Expect: error sending request: Post "…/exec?…": unexpected EOF (over WebSocket: error: unexpected EOF)
description: exec, attach and port-forward lose their connection at the upgrade.
symptoms: ["error sending request: Post … unexpected EOF", "error: unexpected EOF"]
rules:
  - name: spdy-drop
    match: {mode: terminate, upgrade: any}
    at: request
    fault: eof
  - name: spdy-drop-connection
    # kubectl offers no ALPN on the connections that it will upgrade.
    match: {mode: passthrough, alpn: none}
    at: connection
    fault: eof
