apiVersion: v1
kind: ConfigMap
metadata: {name: common}
data: {site: east}
