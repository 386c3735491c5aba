suppliers:
  Secret: [kyverno.io]
  ConfigMap: [kyverno.io]

podlessKinds: ["*.kyverno.io"]

enforcedPolicies:
  ClusterPolicy.kyverno.io: &enforces >-
    (!has(spec.admission) || spec.admission) && spec.rules.exists(r,
    (has(r.validate) ? [r.validate] : has(r.verifyImages) ? r.verifyImages : []).exists(v,
    (has(v.failureAction) ? v.failureAction : spec.validationFailureAction) in ['Enforce', 'enforce']
    || v.failureActionOverrides.exists(o, o.action in ['Enforce', 'enforce'])
    || spec.validationFailureActionOverrides.exists(o, o.action in ['Enforce', 'enforce'])))
  Policy.kyverno.io: *enforces
  "*ValidatingPolicy.policies.kyverno.io": >-
    (!has(spec.evaluation) || !has(spec.evaluation.admission) || spec.evaluation.admission.enabled)
    && (!has(spec.validationActions) || size(spec.validationActions) == 0 || 'Deny' in spec.validationActions)
