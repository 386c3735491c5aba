platforms:
  aks:
    nodeLabels: [kubernetes.azure.com/cluster]
    toleratesExtendedResources: true

gpuMarks: [kubernetes.azure.com/accelerator]

inertWebhooks: ["*.azure-workload-identity.io"]
