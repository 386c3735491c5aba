operators:
  tigera-operator:
    images: [tigera/operator]
    groups: [operator.tigera.io, crd.projectcalico.org]
    registersCrds: true
