apiVersion: v1
kind: Service
metadata: {name: webhook, namespace: gadgets}
spec:
  selector: {app: gadgets}
  ports:
    - {port: 443, targetPort: webhook}
---
apiVersion: cert-manager.io/v1
kind: Certificate
metadata: {name: serving, namespace: gadgets}
spec:
  secretName: serving
  dnsNames: [webhook.gadgets.svc]
  issuerRef: {name: self-signed}
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingWebhookConfiguration
metadata:
  name: gadgets
  annotations: {cert-manager.io/inject-ca-from: gadgets/serving}
webhooks:
  - name: gadgets.example.com
    admissionReviewVersions: [v1]
    sideEffects: None
    clientConfig:
      service: {namespace: gadgets, name: webhook}
    rules:
      - {apiGroups: [example.com], apiVersions: [v1], resources: [gadgets], operations: [CREATE, UPDATE]}
