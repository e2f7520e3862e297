# yaml-language-server: $schema=../../profiles/schema.json
description: Lease requests are slow and every third update fails, which a leader outlives.
seed: 7
rules:
  - name: lease-slow
    match: {resource: leases}
    fault: {delay: 200ms..1s}
  - name: lease-error
    match: {resource: leases, verb: update}
    every: 3
    fault: {status: 500}
