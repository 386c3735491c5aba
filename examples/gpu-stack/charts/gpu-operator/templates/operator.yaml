apiVersion: apps/v1
kind: Deployment
metadata:
  name: gpu-operator
spec:
  selector:
    matchLabels: {app: gpu-operator}
  template:
    metadata:
      labels: {app: gpu-operator}
    spec:
      containers:
        - name: main
          image: example.com/gpu-operator:v25.10.0
      # GKE admits this class only under a quota, which the chart lacks.
      priorityClassName: system-node-critical
