operators:
  kuberay:
    images: [kuberay/operator, kuberay-operator]
    groups: [ray.io]

kinds:
  RayCluster.ray.io:
    ready:
      # Its `observedGeneration` is written only when something else in the status changes.
      undated: true
      suspended: spec.suspend
      troubled: status.conditions.exists(c, c.type == 'ReplicaFailure' && c.status == 'True')
      # The state stays `ready` when pods go away. A count of 0 is left out.
      current: >-
        status.state == 'ready' && !(has(spec.suspend) && spec.suspend)
        && (!has(status.desiredWorkerReplicas) || status.readyWorkerReplicas >= status.desiredWorkerReplicas)
        && (!has(status.conditions) || !status.conditions.exists(c,
        (c.type == 'HeadPodReady' && c.status != 'True') || (c.type == 'ReplicaFailure' && c.status == 'True')))
    operands: [Pod]
    scheduling: {pods: [spec.headGroupSpec.template.spec, spec.workerGroupSpecs.*.template.spec]}
    images: [{path: spec.autoscalerOptions.image}]
  RayJob.ray.io:
    ready:
      suspended: spec.suspend
      troubled: >-
        status.jobDeploymentStatus == 'Retrying'
        || status.rayClusterStatus.conditions.exists(c, c.type == 'ReplicaFailure' && c.status == 'True')
      # A job that was stopped is `Complete` too. One that failed validation stays so after its spec is mended.
      failed: >-
        status.jobDeploymentStatus in ['Failed', 'ValidationFailed']
        || (status.jobDeploymentStatus == 'Complete' && status.jobStatus == 'STOPPED')
      current: status.jobDeploymentStatus == 'Complete' && status.jobStatus == 'SUCCEEDED'
    operands: [RayCluster.ray.io, Job.batch]
    refers:
      - {kind: RayCluster.ray.io, path: "spec.clusterSelector[ray.io/cluster]"}
    scheduling:
      pods:
        - spec.rayClusterSpec.headGroupSpec.template.spec
        - spec.rayClusterSpec.workerGroupSpecs.*.template.spec
        - spec.submitterPodTemplate.spec
    images: [{path: spec.rayClusterSpec.autoscalerOptions.image}]
  RayService.ray.io:
    ready:
      suspended: spec.suspend
      troubled: >-
        (has(status.activeServiceStatus) && has(status.activeServiceStatus.applicationStatuses)
        && status.activeServiceStatus.applicationStatuses.exists(a,
        status.activeServiceStatus.applicationStatuses[a].status in ['DEPLOY_FAILED', 'UNHEALTHY']))
        || status.pendingServiceStatus.applicationStatuses.exists(a,
        status.pendingServiceStatus.applicationStatuses[a].status in ['DEPLOY_FAILED', 'UNHEALTHY'])
      # After a spec is mended, `ValidationFailed` stays until the service is up. Only a valid spec is ever observed.
      failed: >-
        status.conditions.exists(c, c.type == 'Ready'
        && (c.reason == 'InitializingTimeout' || (c.reason == 'ValidationFailed' && !has(status.observedGeneration))))
      # `Ready` only says that something answers, which may be the old cluster or the old application.
      current: >-
        status.conditions.exists(c, c.type == 'Ready' && c.status == 'True')
        && !status.conditions.exists(c, c.type in ['UpgradeInProgress', 'RollbackInProgress'] && c.status == 'True')
        && (!has(status.activeServiceStatus.applicationStatuses) || status.activeServiceStatus.applicationStatuses.all(a,
        status.activeServiceStatus.applicationStatuses[a].status == 'RUNNING'))
    operands: [RayCluster.ray.io]
    scheduling:
      pods: [spec.rayClusterConfig.headGroupSpec.template.spec, spec.rayClusterConfig.workerGroupSpecs.*.template.spec]
    images: [{path: spec.rayClusterConfig.autoscalerOptions.image}]
