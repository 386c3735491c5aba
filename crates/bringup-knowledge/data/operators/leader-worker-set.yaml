operators:
  leader-worker-set:
    images: [lws]
    groups: [leaderworkerset.x-k8s.io]

kinds:
  LeaderWorkerSet.leaderworkerset.x-k8s.io:
    ready:
      # It is available before the extra groups of a rollout are gone.
      inProgress: status.replicas > spec.replicas
      condition: Available
    operands: [StatefulSet.apps]
    scheduling:
      pods: [spec.leaderWorkerTemplate.leaderTemplate.spec, spec.leaderWorkerTemplate.workerTemplate.spec]
