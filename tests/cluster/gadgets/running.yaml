apiVersion: example.com/v1
kind: Gadget
metadata:
  name: running
spec:
  size: 1
  image: gadget:1
