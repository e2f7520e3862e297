apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: databases.example.com
spec:
  group: example.com
  scope: Namespaced
  names: {kind: Database, plural: databases, singular: database, shortNames: [db]}
  versions:
    - name: v1
      served: true
      storage: true
      subresources:
        status: {}
      schema:
        openAPIV3Schema:
          type: object
          properties:
            spec:
              type: object
              required: [replicas]
              properties:
                replicas: {type: integer}
                image: {type: string}
                logLevel: {type: string, enum: [debug]}
                tls: {type: boolean}
                metrics: {type: boolean}
            status:
              type: object
              properties:
                phase: {type: string}
                record: {type: string}
