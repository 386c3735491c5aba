operators:
  kubeflow-trainer:
    images: [trainer-controller-manager]
    groups: [trainer.kubeflow.org]

kinds:
  ClusterTrainingRuntime.trainer.kubeflow.org: &runtime
    ready: {stored: true}
    # A training job asks for its GPUs itself, so its runtime doesn't show them.
    scheduling: {pods: [spec.template.spec.replicatedJobs.*.template.spec.template.spec], nodes: gpu}
  TrainingRuntime.trainer.kubeflow.org: *runtime
  TrainJob.trainer.kubeflow.org:
    ready:
      suspended: spec.suspend
      failed: status.conditions.exists(c, c.type == 'Failed' && c.status == 'True')
      condition: Complete
    operands: [JobSet.jobset.x-k8s.io]
    refers:
      - kind: ClusterTrainingRuntime.trainer.kubeflow.org
        path: spec.runtimeRef.name
        when: >-
          (!has(spec.runtimeRef.kind) || spec.runtimeRef.kind == 'ClusterTrainingRuntime')
          && (!has(spec.runtimeRef.apiGroup) || spec.runtimeRef.apiGroup == 'trainer.kubeflow.org')
      - kind: TrainingRuntime.trainer.kubeflow.org
        path: spec.runtimeRef.name
        when: >-
          spec.runtimeRef.kind == 'TrainingRuntime'
          && (!has(spec.runtimeRef.apiGroup) || spec.runtimeRef.apiGroup == 'trainer.kubeflow.org')
      - {kind: Secret, path: spec.initializer.*.secretRef.name}
    images: [{path: spec.trainer.image}]
