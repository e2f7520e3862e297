findings:
- id: 7e55b84e
  status: bug
  reason: ResourceReconciler.OnDelete does not unwrap an informer's tombstone, so a StatefulSet whose deletion a watch has missed is not made again.
  finding: "wrong: after a gap in the watch of statefulsets.apps, step \"delete-child-statefulset\" ends with no Service prometheus-operated; without it, 1"
  fault: gap
  target: watch statefulsets.apps
  step: delete-child-statefulset
  cause: a gap in the watch of statefulsets.apps
  with:
    - id: 7e6a1d0c
      finding: step "delete-child-statefulset" ends with no StatefulSet prometheus-prometheus; without it, 1
  rules:
    - name: gap-watch-statefulsets-apps-in-delete-child-statefulset-1
      match: {resource: statefulsets, group: apps, step: delete-child-statefulset}
      nth: 1
      at: event
      fault: {hold: {then: expire}}
- id: 967ec20f
  status: bug
  reason: sync reads the Prometheus from the cache, and CreateOrUpdateSecret puts the owner reference back on an orphaned Secret.
  finding: "wrong: after a late watch of prometheuses.monitoring.coreos.com while the sample is deleted with --cascade=orphan, step \"delete-orphan\" ends with no Secret prometheus-prometheus; without it, 1"
  fault: cascade
  target: watch prometheuses.monitoring.coreos.com
  step: delete-orphan
  cause: a late watch of prometheuses.monitoring.coreos.com while the sample is deleted with --cascade=orphan
  steps: {cascade: orphan}
  with:
    - id: 1439a2af
      finding: step "delete-orphan" ends with no Secret prometheus-prometheus-thanos-prometheus-http-client-file; without it, 1
    - id: b49c3095
      finding: step "delete-orphan" ends with no Secret prometheus-prometheus-tls-assets-0; without it, 1
    - id: c3fec0ff
      finding: step "delete-orphan" ends with no Secret prometheus-prometheus-web-config; without it, 1
    - id: e4e89879
      finding: step "delete-orphan" ends with no Service prometheus-operated; without it, 1
  rules:
    - name: cascade-watch-prometheuses-monitoring-coreos-com-in-delete-orphan-1
      match: {resource: prometheuses, group: monitoring.coreos.com, step: delete-orphan}
      nth: 1
      at: event
      fault: hold
