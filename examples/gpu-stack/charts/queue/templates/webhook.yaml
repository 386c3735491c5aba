# From the moment it is registered until its pod answers, this refuses every Job and Deployment in the cluster.
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingWebhookConfiguration
metadata:
  name: kueue
  annotations:
    cert-manager.io/inject-ca-from: {{ .Release.Namespace }}/kueue
webhooks:
  - name: queue.example.com
    admissionReviewVersions: [v1]
    sideEffects: None
    clientConfig:
      service: {name: kueue, namespace: {{ .Release.Namespace }}}
    namespaceSelector:
      matchExpressions:
        - {key: kubernetes.io/metadata.name, operator: NotIn, values: [kube-system, {{ .Release.Namespace }}]}
    rules:
      - apiGroups: [apps, batch, kueue.x-k8s.io]
        apiVersions: ["*"]
        operations: [CREATE]
        resources: [deployments, jobs, clusterqueues, localqueues]
---
apiVersion: cert-manager.io/v1
kind: Certificate
metadata:
  name: kueue
spec:
  secretName: kueue-tls
  dnsNames: [kueue.{{ .Release.Namespace }}.svc]
  issuerRef: {name: self-signed}
---
apiVersion: cert-manager.io/v1
kind: Issuer
metadata:
  name: self-signed
spec:
  selfSigned: {}
