operators:
  # It has no `groups`, since other operators serve the rest of `kubeflow.org`, and one of them serves MPIJob too.
  mpi-operator:
    images: [mpi-operator]

kinds:
  MPIJob.kubeflow.org:
    ready:
      suspended: spec.runPolicy.suspend
      # An evicted worker sets `Failed` without ending the job, which may still succeed.
      troubled: status.conditions.exists(c, c.type == 'Failed' && c.status == 'True')
      failed: >-
        status.conditions.exists(c, c.type == 'Failed' && c.status == 'True'
        && (c.reason != 'MPIJobEvicted' || has(status.completionTime)))
        && !status.conditions.exists(c, c.type == 'Succeeded' && c.status == 'True')
      condition: Succeeded
    operands: [Job.batch, Pod]
    scheduling: {pods: [spec.mpiReplicaSpecs.*.template.spec]}
