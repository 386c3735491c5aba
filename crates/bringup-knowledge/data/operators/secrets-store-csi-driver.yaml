suppliers:
  Secret: [secrets-store.csi.x-k8s.io]
