findings:
- id: 750d5aa9
  status: bug
  reason: applyManagedFinalizerAndLabels applies a patch with no uid or resourceVersion, so it creates the instance if that has gone.
  finding: "wrong: after the sample is deleted just before \"patch webapps.kro.run test-app (metadata.finalizers)\", step \"delete\" ends with 1 WebApp test-app; without it, none"
  fault: overlap
  target: "patch webapps.kro.run test-app (metadata.finalizers) #1, with step \"delete\""
  step: create
  cause: the sample is deleted just before "patch webapps.kro.run test-app (metadata.finalizers)"
  rules:
    - name: overlap-delete-at-patch-webapps-kro-run-in-create-3
      match: {resource: webapps, verb: patch, group: kro.run, object: test-app, changes: metadata.finalizers, step: create}
      nth: 1
      at: request
      fault: {overlap: delete}
