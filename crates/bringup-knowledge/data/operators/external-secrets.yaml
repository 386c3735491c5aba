operators:
  external-secrets:
    images: [external-secrets]
    packages: [external-secrets-operator]
    groups: [external-secrets.io]

kinds:
  ExternalSecret.external-secrets.io:
    ready: {condition: Ready}
    produces:
      - {kind: Secret, path: spec.target.name}
      - {kind: Secret, path: metadata.name, when: "!has(spec.target) || !has(spec.target.name)"}
    refers:
      - kind: SecretStore.external-secrets.io
        path: spec.secretStoreRef.name
        when: "!has(spec.secretStoreRef.kind) || spec.secretStoreRef.kind == 'SecretStore'"
      - kind: ClusterSecretStore.external-secrets.io
        path: spec.secretStoreRef.name
        when: spec.secretStoreRef.kind == 'ClusterSecretStore'

suppliers:
  Secret: [external-secrets.io]
