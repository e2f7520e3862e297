findings:
- id: 709dd240
  status: bug
  reason: ensureSecretData goes by the cached Certificate, finds the Secret's owner reference missing, and puts it back.
  finding: "wrong: after a late watch of certificates.cert-manager.io while the sample is deleted with --cascade=orphan, step \"delete-orphan\" ends with no Secret web-tls; without it, 1"
  fault: cascade
  target: watch certificates.cert-manager.io
  step: delete-orphan
  cause: a late watch of certificates.cert-manager.io while the sample is deleted with --cascade=orphan
  steps: {cascade: orphan}
  rules:
    - name: cascade-watch-certificates-cert-manager-io-in-delete-orphan-1
      match: {resource: certificates, group: cert-manager.io, step: delete-orphan}
      nth: 1
      at: event
      fault: hold
