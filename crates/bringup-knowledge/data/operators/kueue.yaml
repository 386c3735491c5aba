operators:
  kueue:
    images: [kueue]
    packages: [kueue-operator]
    groups: [kueue.x-k8s.io]

kinds:
  ClusterQueue.kueue.x-k8s.io:
    ready:
      failed: status.conditions.exists(c, c.type == 'Active' && c.reason.contains('MultiKueue'))
      current: &active >-
        (has(spec.stopPolicy) && spec.stopPolicy != 'None')
        || status.conditions.exists(c, c.type == 'Active' && c.status == 'True')
    refers:
      - {kind: ResourceFlavor.kueue.x-k8s.io, path: "spec.resourceGroups[*].flavors[*].name"}
      - {kind: AdmissionCheck.kueue.x-k8s.io, path: "spec.admissionChecksStrategy.admissionChecks[*].name"}
  LocalQueue.kueue.x-k8s.io:
    ready: {current: *active}
    refers: [{kind: ClusterQueue.kueue.x-k8s.io, path: spec.clusterQueue}]
  ResourceFlavor.kueue.x-k8s.io:
    ready: {stored: true}
    refers: [{kind: Topology.kueue.x-k8s.io, path: spec.topologyName}]
  Cohort.kueue.x-k8s.io:
    ready: {stored: true}
  Workload.kueue.x-k8s.io:
    ready:
      current: status.conditions.exists(c, c.type in ['Admitted', 'Finished'] && c.status == 'True')
      troubled: >-
        status.conditions.exists(c, c.type == 'QuotaReserved' && c.status == 'False'
        && (c.reason == 'Inadmissible' || c.message.contains('maximum capacity') || c.message.contains('unavailable in')))
  Job.batch: &queued
    refers: [{kind: LocalQueue.kueue.x-k8s.io, path: "metadata.labels[kueue.x-k8s.io/queue-name]", ifServed: true}]
  JobSet.jobset.x-k8s.io: *queued
  LeaderWorkerSet.leaderworkerset.x-k8s.io: *queued
  MPIJob.kubeflow.org: *queued
  RayCluster.ray.io: *queued
  RayJob.ray.io: *queued
  RayService.ray.io: *queued
  TrainJob.trainer.kubeflow.org: *queued

queueEntries: [Workload.kueue.x-k8s.io]

# Labels that hand a workload to a queue, which may give it a node selector and tolerations.
queueLabels: [kueue.x-k8s.io/queue-name]

inertWebhooks: [m*.kb.io]
