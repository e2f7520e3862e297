apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingWebhookConfiguration
metadata:
  name: gadgets
webhooks:
  - name: gadgets.example.com
    admissionReviewVersions: [v1]
    sideEffects: None
    clientConfig:
      service: {namespace: default, name: gadgets, path: /validate}
    rules:
      - apiGroups: [example.com]
        apiVersions: [v1]
        resources: [gadgets]
        operations: [CREATE, UPDATE, DELETE]
