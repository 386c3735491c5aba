apiVersion: v2
name: gpu-operator
version: 0.1.0
