platforms:
  gke:
    versionMarks: [-gke.]
    nodeLabels: [cloud.google.com/gke-nodepool]
    criticalPodsNeedQuota: true
    namespacesWithCriticalQuota: [kube-system]
    toleratesExtendedResources: true
    apis:
      - {apiVersion: cloud.google.com/v1, kinds: {BackendConfig: backendconfigs}}
      - {apiVersion: networking.gke.io/v1, kinds: {ManagedCertificate: managedcertificates}}

gpuMarks: [cloud.google.com/gke-accelerator]

nodeFacts:
  os: [cloud.google.com/gke-os-distribution]
  gpuModel: [cloud.google.com/gke-accelerator]

autoscalers:
  program: {groups: [auto.gke.io]}
