kinds:
  Bundle.trust.cert-manager.io:
    ready: {condition: Synced}
    produces:
      - {kind: ConfigMap, path: metadata.name, when: has(spec.target.configMap)}
      - {kind: Secret, path: metadata.name, when: has(spec.target.secret)}

suppliers:
  Secret: [trust.cert-manager.io]
  ConfigMap: [trust.cert-manager.io]
