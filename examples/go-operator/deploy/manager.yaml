apiVersion: apps/v1
kind: Deployment
metadata:
  name: database-operator
spec:
  selector:
    matchLabels: {app: database-operator}
  template:
    metadata:
      labels: {app: database-operator}
    spec:
      serviceAccountName: database-operator
      containers:
        - name: manager
          image: database-operator
          command: [/manager]
          args: [--leader-elect]
