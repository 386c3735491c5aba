kinds:
  LeaderWorkerSet.leaderworkerset.x-k8s.io:
    scheduling:
      pods: [spec.leaderWorkerTemplate.leaderTemplate.spec, spec.leaderWorkerTemplate.workerTemplate.spec]
