apiVersion: v1
kind: ConfigMap
metadata: {name: app}
data: {greeting: {{ .Values.greeting }}}
---
apiVersion: v1
kind: ServiceAccount
metadata:
  name: migration
  annotations: {helm.sh/hook: "pre-install,pre-upgrade"}
---
apiVersion: v1
kind: ServiceAccount
metadata:
  name: farewell
  annotations: {helm.sh/hook: pre-delete}
