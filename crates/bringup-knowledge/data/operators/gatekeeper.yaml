kinds:
  ConstraintTemplate.templates.gatekeeper.sh:
    ready: {current: status.created}
    registers: {group: constraints.gatekeeper.sh, kindPath: spec.crd.spec.names.kind}
