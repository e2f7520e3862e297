apiVersion: example.com/v1
kind: Gadget
metadata:
  name: large
spec:
  size: 3
