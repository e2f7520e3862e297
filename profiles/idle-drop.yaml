# yaml-language-server: $schema=schema.json
# A balancer silently forgets a connection that has been idle for 4 minutes; client-go's pings prevent it.
# Expect a pooled Python or Node request to hang, then Read timed out or ETIMEDOUT, and a watch to go deaf.
description: Idle connections are forgotten without a word.
symptoms: [Read timed out, ETIMEDOUT, "read: connection timed out"]
rules:
  - name: idle-drop
    at: connection
    after: {idle: 4m}
    fault: blackhole
