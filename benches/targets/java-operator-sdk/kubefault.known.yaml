findings:
- id: 353c62a1
  status: bug
  reason: addFinalizerWithSSA applies only a name and the finalizer, with no uid or resourceVersion, so it creates the object if that has gone.
  finding: "wrong: after the sample is deleted just before \"patch things.example.com thing\", step \"delete\" ends with 1 Thing thing; without it, none"
  fault: overlap
  target: "patch things.example.com thing #1, with step \"delete\""
  step: create
  cause: the sample is deleted just before "patch things.example.com thing"
  rules:
    - name: overlap-delete-at-patch-things-example-com-in-create-1
      match: {resource: things, verb: patch, group: example.com, object: thing, step: create}
      nth: 1
      at: request
      fault: {overlap: delete}
- id: 5c876221
  status: bug
  reason: While the operator's own patch is in flight, EventFilterDetails drops every event up to that patch's resourceVersion, another client's included.
  finding: "stuck: after the sample is deleted just before \"patch things.example.com/status thing (status.ready) #2\", step \"delete\" ends with Thing thing still terminating, held by the finalizer things.example.com/finalizer"
  fault: overlap
  target: "patch things.example.com/status thing (status.ready) #2, with step \"delete\""
  step: create
  cause: "the sample is deleted just before \"patch things.example.com/status thing (status.ready) #2\""
  rules:
    - name: overlap-delete-at-patch-things-example-com-status-in-create-2
      match: {resource: things, subresource: status, verb: patch, group: example.com, object: thing, changes: status.ready, step: create}
      nth: 2
      at: request
      fault: {overlap: delete}
