autoscalers:
  program: {images: [cluster-autoscaler]}
  nodeMarks: [cluster-autoscaler.kubernetes.io/*]
  statusConfigMap: cluster-autoscaler-status
  statusNamespaces: [kube-system]

passingTaints: [startup-taint.*, ignore-taint.*]
