apiVersion: example.com/v1
kind: Database
metadata:
  name: db
spec:
  replicas: 2
