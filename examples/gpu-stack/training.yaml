# Needs a queue, the `nvidia` runtime class and a GPU. A fresh cluster has none of them.
apiVersion: batch/v1
kind: Job
metadata:
  name: smoke-test
  labels:
    kueue.x-k8s.io/queue-name: training
spec:
  template:
    spec:
      restartPolicy: Never
      runtimeClassName: nvidia
      tolerations:
        - {key: nvidia.com/gpu, operator: Exists, effect: NoSchedule}
      containers:
        - name: main
          image: example.com/cuda:13.0
          command: [nvidia-smi]
          resources:
            limits: {nvidia.com/gpu: 1}
---
apiVersion: kueue.x-k8s.io/v1beta2
kind: LocalQueue
metadata:
  name: training
spec:
  clusterQueue: gpus
---
apiVersion: kueue.x-k8s.io/v1beta2
kind: ClusterQueue
metadata:
  name: gpus
spec:
  namespaceSelector: {}
