apiVersion: apps/v1
kind: DaemonSet
metadata:
  name: nfd-worker
spec:
  selector:
    matchLabels: {app: nfd-worker}
  template:
    metadata:
      labels: {app: nfd-worker}
    spec:
      containers:
        - name: main
          image: example.com/node-feature-discovery:v0.18.0
          command: [nfd-worker]
      tolerations:
        - {key: nvidia.com/gpu, operator: Exists, effect: NoSchedule}
