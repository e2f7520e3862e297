apiVersion: example.com/v1
kind: Thing
metadata:
  name: thing
spec:
  size: 1
