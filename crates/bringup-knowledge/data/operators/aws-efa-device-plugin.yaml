operators:
  aws-efa-device-plugin:
    images: [aws-efa-k8s-device-plugin]
    nodeResources: [vpc.amazonaws.com/efa]
