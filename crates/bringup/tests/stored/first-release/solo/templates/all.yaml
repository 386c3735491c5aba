apiVersion: v1
kind: ConfigMap
metadata: {name: solo}
data: {mode: fast}
