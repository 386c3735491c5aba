kinds:
  JobSet.jobset.x-k8s.io:
    scheduling: {pods: [spec.replicatedJobs.*.template.spec.template.spec]}

inertWebhooks: ["*.jobset.x-k8s.io"]
