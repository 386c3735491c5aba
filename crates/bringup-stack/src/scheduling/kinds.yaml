# Where each kind says on which nodes its pods run, and which images they use. A stack adds to this under
# `scheduling.kinds`, in the same form.
- {kind: Pod, pods: [spec]}
- {kind: Deployment.apps, pods: [spec.template.spec]}
- {kind: StatefulSet.apps, pods: [spec.template.spec]}
- {kind: ReplicaSet.apps, pods: [spec.template.spec]}
- {kind: ReplicationController, pods: [spec.template.spec]}
- {kind: DaemonSet.apps, pods: [spec.template.spec], nodes: all}
- {kind: Job.batch, pods: [spec.template.spec]}
- {kind: CronJob.batch, pods: [spec.jobTemplate.spec.template.spec]}

- {kind: JobSet.jobset.x-k8s.io, pods: [spec.replicatedJobs.*.template.spec.template.spec]}
- kind: LeaderWorkerSet.leaderworkerset.x-k8s.io
  pods: [spec.leaderWorkerTemplate.leaderTemplate.spec, spec.leaderWorkerTemplate.workerTemplate.spec]
# A training job asks for its GPUs itself, so its runtime doesn't show them.
- kind: ClusterTrainingRuntime.trainer.kubeflow.org
  pods: &runtime [spec.template.spec.replicatedJobs.*.template.spec.template.spec]
  nodes: gpu
- {kind: TrainingRuntime.trainer.kubeflow.org, pods: *runtime, nodes: gpu}
- {kind: NodeSet.slinky.slurm.net, pods: [spec.template.spec], images: [spec.*.image], nodes: gpu}
- {kind: Controller.slinky.slurm.net, pods: [spec.template.spec], images: [spec.*.image]}
- {kind: RestApi.slinky.slurm.net, pods: [spec.template.spec], images: [spec.*.image]}

# These specs spell `nodeSelector`, `tolerations` and `containers` as a pod does.
- {kind: Prometheus.monitoring.coreos.com, pods: [spec], images: [spec.image, spec.thanos.image]}
- {kind: PrometheusAgent.monitoring.coreos.com, pods: [spec], images: [spec.image]}
- {kind: Alertmanager.monitoring.coreos.com, pods: [spec], images: [spec.image]}
- {kind: ThanosRuler.monitoring.coreos.com, pods: [spec], images: [spec.image]}

- kind: ClusterPolicy.nvidia.com
  nodes: gpu
  tolerations: spec.daemonsets.tolerations
  # A list there replaces the operands' own.
  implied: [{key: nvidia.com/gpu, operator: Exists, effect: NoSchedule}]
  images: [spec.*.repository, spec.*.*.repository]
- kind: NVIDIADriver.nvidia.com
  nodes: gpu
  tolerations: spec.tolerations
  images: [spec.repository, spec.*.repository]
- kind: NicClusterPolicy.mellanox.com
  nodes: gpu
  tolerations: spec.tolerations
  images: [spec.*.repository, spec.*.*.repository]
- kind: Subscription.operators.coreos.com
  nodeSelector: spec.config.nodeSelector
  tolerations: spec.config.tolerations
- {kind: CatalogSource.operators.coreos.com, images: [spec.image]}
