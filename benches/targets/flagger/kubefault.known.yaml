findings:
- id: d2c5e125
  status: bug
  reason: processNextWorkItem does not requeue a Canary whose sync has failed, and UpdateFunc queues one only when its spec changes.
  finding: "wrong: after a lost reply to \"update canaries.flagger.app/status podinfo\", step \"create\" ends with no Service podinfo-svc-canary; without it, 1"
  fault: lost-reply
  target: "update canaries.flagger.app/status podinfo #1"
  step: create
  cause: a lost reply to "update canaries.flagger.app/status podinfo"
  with:
    - id: "7e718206"
      finding: step "create" ends with no Service podinfo-svc-primary; without it, 1
    - id: de2a1b19
      finding: step "create" ends with no Deployment podinfo-primary; without it, 1
    - id: ff956c6d
      finding: step "create" ends with Canary podinfo having no status.phase; without it, "Initializing" (and 10 more fields)
  rules:
    - name: lost-reply-update-canaries-flagger-app-status-in-create-1
      match: {resource: canaries, subresource: status, verb: update, group: flagger.app, object: podinfo, step: create}
      nth: 1
      at: response
      fault: eof
- id: 9a15c5e6
  status: bug
  reason: The scheduler goes on advancing a Canary that has a deletionTimestamp, and the router creates any Service that is missing.
  finding: "wrong: after the sample is deleted with --cascade=foreground, step \"collect-children\" makes Service podinfo-svc again, though Canary podinfo is terminating and waits for it to go"
  fault: cascade
  target: the sample is deleted with --cascade=foreground
  cause: the sample is deleted with --cascade=foreground
  steps: {cascade: foreground}
