suppliers:
  Secret: [kyverno.io]
  ConfigMap: [kyverno.io]
