operators:
  slinky:
    images: [slurm-operator]
    groups: [slinky.slurm.net]

kinds:
  NodeSet.slinky.slurm.net:
    ready:
      # The `observedGeneration` of its reservation's condition is a counter of its own.
      undated: true
      inProgress: status.observedGeneration < metadata.generation
      # These strategies leave the old pods for a person or for the maintenance window.
      suspended: >-
        spec.updateStrategy.type in ['OnDelete', 'ScheduledUpdate'] && status.availableReplicas == status.replicas
        && (has(status.updatedReplicas) ? status.updatedReplicas : 0) < status.replicas
      troubled: status.slurmDown > 0
      # A count of 0 is left out.
      current: >-
        has(status.nodeSetHash) && !has(status.slurmDown)
        && [has(status.replicas) ? status.replicas : 0, has(status.updatedReplicas) ? status.updatedReplicas : 0,
        has(status.availableReplicas) ? status.availableReplicas : 0].all(n, n == (has(status.desired) ? status.desired
        : has(spec.scalingMode) && spec.scalingMode == 'DaemonSet' ? 0 : has(spec.replicas) ? spec.replicas : 1))
    operands: [Pod]
    refers:
      - &controller {kind: Controller.slinky.slurm.net, path: spec.controllerRef.name}
      - {kind: Secret, path: spec.ssh.sssdConfRef.name, when: spec.ssh.enabled}
    scheduling: {pods: [spec.template.spec], nodes: gpu}
    images: &images [{path: spec.*.image}]
  # The other kinds have no `ready`, since their status says nothing of their pods. Their operands decide.
  Controller.slinky.slurm.net:
    operands: [StatefulSet.apps]
    refers:
      - &slurm-key {kind: Secret, path: spec.slurmKeyRef.name}
      - &jwt-key {kind: Secret, path: spec.jwtKeyRef.name}
      - &old-jwt-key {kind: Secret, path: spec.jwtHs256KeyRef.name, when: "!has(spec.jwtKeyRef)"}
      - &jwks {kind: ConfigMap, path: spec.jwksKeyRef.name}
      - {kind: Accounting.slinky.slurm.net, path: spec.accountingRef.name}
      - {kind: ConfigMap, path: "spec.configFileRefs[*].name"}
      - {kind: ConfigMap, path: "spec.prologScriptRefs[*].name"}
      - {kind: ConfigMap, path: "spec.epilogScriptRefs[*].name"}
      - {kind: ConfigMap, path: "spec.prologSlurmctldScriptRefs[*].name"}
      - {kind: ConfigMap, path: "spec.epilogSlurmctldScriptRefs[*].name"}
    scheduling: &service {pods: [spec.template.spec]}
    images: *images
  RestApi.slinky.slurm.net:
    operands: [Deployment.apps]
    refers: [*controller]
    scheduling: *service
    images: *images
  LoginSet.slinky.slurm.net:
    operands: [Deployment.apps]
    refers: [*controller, {kind: Secret, path: spec.sssdConfRef.name}]
    scheduling: *service
    images: *images
  Accounting.slinky.slurm.net:
    operands: [StatefulSet.apps]
    refers:
      - *slurm-key
      - *jwt-key
      - *old-jwt-key
      - *jwks
      - {kind: Secret, path: spec.storageConfig.passwordKeyRef.name, when: "!has(spec.external) || !spec.external"}
    scheduling: *service
    images: *images
