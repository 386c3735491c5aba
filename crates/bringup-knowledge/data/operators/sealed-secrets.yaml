operators:
  sealed-secrets:
    images: [sealed-secrets-controller]
    groups: [bitnami.com]

kinds:
  SealedSecret.bitnami.com:
    ready: {condition: Synced}
    produces: [{kind: Secret, path: metadata.name}]
