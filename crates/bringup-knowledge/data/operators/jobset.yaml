operators:
  jobset:
    images: [jobset]
    groups: [jobset.x-k8s.io]

kinds:
  JobSet.jobset.x-k8s.io:
    ready:
      suspended: spec.suspend
      troubled: status.conditions.exists(c, c.type == 'RestartingJobSet' && c.status == 'True')
      failed: status.conditions.exists(c, c.type == 'Failed' && c.status == 'True')
      condition: Completed
    operands: [Job.batch]
    scheduling: {pods: [spec.replicatedJobs.*.template.spec.template.spec]}

inertWebhooks: ["*.jobset.x-k8s.io"]
