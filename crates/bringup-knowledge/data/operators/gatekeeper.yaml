kinds:
  ConstraintTemplate.templates.gatekeeper.sh:
    ready: {current: status.created}
    registers: {group: constraints.gatekeeper.sh, kindPath: spec.crd.spec.names.kind}

podlessKinds: ["*.gatekeeper.sh"]

enforcedPolicies:
  "*.constraints.gatekeeper.sh": >-
    !has(spec.enforcementAction) || spec.enforcementAction in ['', 'deny']
    || spec.scopedEnforcementActions.exists(a, a.action == 'deny'
    && a.enforcementPoints.exists(p, p.name != 'audit.gatekeeper.sh' && p.name != 'gator.gatekeeper.sh'))
