operators:
  cert-manager:
    images: [cert-manager-controller]
    packages: [cert-manager, openshift-cert-manager-operator]
    groups: [cert-manager.io, acme.cert-manager.io]
  cert-manager-cainjector:
    images: [cert-manager-cainjector]
    injectsCa:
      cert-manager.io/inject-ca-from: Certificate.cert-manager.io
      cert-manager.io/inject-ca-from-secret: Secret

kinds:
  Certificate.cert-manager.io:
    ready:
      condition: Ready
      # After a failed request, cert-manager waits an hour before it makes another.
      failed: >-
        status.conditions.exists(c, c.type == 'Issuing' && c.status == 'False' && c.observedGeneration == metadata.generation)
        && !status.conditions.exists(c, c.type == 'Ready' && c.status == 'True')
    operands: [CertificateRequest.cert-manager.io]
    produces: [{kind: Secret, path: spec.secretName}]
    refers:
      - kind: Issuer.cert-manager.io
        path: spec.issuerRef.name
        when: >-
          (!has(spec.issuerRef.kind) || spec.issuerRef.kind in ['', 'Issuer'])
          && (!has(spec.issuerRef.group) || spec.issuerRef.group in ['', 'cert-manager.io'])
      - kind: ClusterIssuer.cert-manager.io
        path: spec.issuerRef.name
        when: >-
          spec.issuerRef.kind == 'ClusterIssuer'
          && (!has(spec.issuerRef.group) || spec.issuerRef.group in ['', 'cert-manager.io'])
  CertificateRequest.cert-manager.io:
    ready: {condition: Ready}
    operands: [Order.acme.cert-manager.io]
  Order.acme.cert-manager.io:
    ready: &acme {current: status.state == 'valid'}
    operands: [Challenge.acme.cert-manager.io]
  Challenge.acme.cert-manager.io:
    ready: *acme
  Issuer.cert-manager.io: &issuer
    ready: {condition: Ready}
    refers: [{kind: Secret, path: spec.ca.secretName}]
  ClusterIssuer.cert-manager.io: *issuer
