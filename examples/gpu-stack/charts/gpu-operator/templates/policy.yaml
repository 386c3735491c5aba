apiVersion: nvidia.com/v1
kind: ClusterPolicy
metadata:
  name: cluster-policy
spec:
  daemonsets:
    priorityClassName: system-node-critical
  driver:
    repository: example.com
    image: driver
    version: {{ .Values.driverVersion | quote }}
