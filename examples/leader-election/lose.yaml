# yaml-language-server: $schema=../../profiles/schema.json
description: Every request for a Lease hangs, so a leader passes its 10 s renew deadline and exits.
rules:
  - name: lease-stall
    match: {resource: leases}
    fault: stall
