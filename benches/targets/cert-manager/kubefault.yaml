sandbox: true
apply: [package/deploy/crds, issuer.yaml]
command: [cert-manager]
searches:
  certificate:
    sample: [certificate.yaml]
  recreate:
    scenario: ./recreate-steps
    settle-time: 4s
