operators:
  kserve:
    images: [kserve-controller, llmisvc-controller]
    groups: [serving.kserve.io]

kinds:
  InferenceService.serving.kserve.io:
    ready:
      # Its `observedGeneration` is that of the Deployment or of the Knative Service.
      undated: true
      suspended: &stopped metadata.annotations['serving.kserve.io/stop'] in ['true', 'True', 'TRUE']
      # Both heal, when the runtime appears or the pod's next start works.
      troubled: status.modelStatus.transitionStatus in ['InvalidSpec', 'BlockedByFailedLoad']
      # `Ready` leaves out the other components and the newest revision. A service that has scaled to 0 is `InProgress`.
      current: >-
        status.conditions.exists(c, c.type == 'Ready' && c.status == 'True')
        && !status.conditions.exists(c, c.status != 'True'
        && c.type in ['TransformerReady', 'ExplainerReady', 'CanaryPredictorReady', 'LatestDeploymentReady'])
        && !(has(status.modelStatus) && has(status.modelStatus.transitionStatus)
        && status.modelStatus.transitionStatus in ['InvalidSpec', 'BlockedByFailedLoad'])
      # Only this reason shows that the Deployment is still rolling out.
      inProgress: >-
        status.conditions.exists(c, c.type in ['PredictorReady', 'TransformerReady', 'ExplainerReady']
        && c.status == 'True' && has(c.reason) && c.reason == 'MinimumReplicasAvailable')
    operands: [Deployment.apps, Service.serving.knative.dev, HTTPRoute.gateway.networking.k8s.io]
    refers:
      # Either kind of runtime will do.
      - {kind: ServingRuntime.serving.kserve.io, path: spec.predictor.model.runtime, optional: true}
      - {kind: ClusterServingRuntime.serving.kserve.io, path: spec.predictor.model.runtime, optional: true}
      - {kind: ServiceAccount, path: spec.*.serviceAccountName}
    # Its GPUs are asked for under `model` or in its runtime, where no container shows them.
    scheduling: {pods: [spec.predictor, spec.predictor.workerSpec, spec.transformer, spec.explainer], nodes: gpu}
    images: [{path: spec.predictor.model.image}]
  LLMInferenceService.serving.kserve.io:
    ready:
      suspended: *stopped
      troubled: >-
        status.conditions.exists(c, c.status == 'False' && has(c.reason) && (c.reason.endsWith('Error')
        || c.reason in ['ConfigNotFound', 'ScalingCRDNotFound', 'GatewayPreconditionNotMet', 'ProgressDeadlineExceeded']))
      # `Ready` leaves out whether its configurations were found.
      inProgress: status.conditions.exists(c, c.type == 'PresetsCombined' && c.status == 'False')
      condition: Ready
    operands: [Deployment.apps, LeaderWorkerSet.leaderworkerset.x-k8s.io, HTTPRoute.gateway.networking.k8s.io]
    # A configuration may be in KServe's own namespace instead.
    refers: [{kind: LLMInferenceServiceConfig.serving.kserve.io, path: "spec.baseRefs[*].name", optional: true}]
    # The pods are merged from the service and its configurations, and any of them may ask for the GPUs.
    scheduling: &merged {pods: [spec.template, spec.worker, spec.prefill.template, spec.prefill.worker], nodes: gpu}
    images: &router [{path: spec.router.scheduler.template.containers.*.image}]
  LLMInferenceServiceConfig.serving.kserve.io:
    ready: {stored: true}
    scheduling: *merged
    images: *router
  ClusterServingRuntime.serving.kserve.io: &runtime
    ready: {stored: true}
    images: [{path: spec.containers.*.image}, {path: spec.workerSpec.containers.*.image}]
  ServingRuntime.serving.kserve.io: *runtime
  ClusterStorageContainer.serving.kserve.io:
    ready: {stored: true}
    images: [{path: spec.container.image}]
