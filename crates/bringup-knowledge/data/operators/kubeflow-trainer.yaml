kinds:
  ClusterTrainingRuntime.trainer.kubeflow.org: &runtime
    ready: {stored: true}
    # A training job asks for its GPUs itself, so its runtime doesn't show them.
    scheduling: {pods: [spec.template.spec.replicatedJobs.*.template.spec.template.spec], nodes: gpu}
  TrainingRuntime.trainer.kubeflow.org: *runtime
