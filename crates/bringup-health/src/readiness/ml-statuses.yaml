# Statuses as the controllers' source writes them, with model-labelled verdicts. Each object is in its second generation.

- {verdict: ready, apiVersion: ray.io/v1, kind: RayCluster, spec: {}, status: {observedGeneration: 2, state: ready, conditions: [{type: HeadPodReady, status: 'True'}, {type: RayClusterProvisioned, status: 'True'}]}}
- {verdict: ready, apiVersion: ray.io/v1, kind: RayCluster, spec: {}, status: {observedGeneration: 1, state: ready, desiredWorkerReplicas: 2, readyWorkerReplicas: 2, conditions: [{type: HeadPodReady, status: 'True'}, {type: RayClusterProvisioned, status: 'True'}]}}
- {verdict: pending, apiVersion: ray.io/v1, kind: RayCluster, spec: {}, status: {observedGeneration: 2, state: ready, desiredWorkerReplicas: 2, conditions: [{type: HeadPodReady, status: 'True'}, {type: RayClusterProvisioned, status: 'True'}]}}
- {verdict: pending, apiVersion: ray.io/v1, kind: RayCluster, spec: {}, status: {observedGeneration: 2, conditions: [{type: ReplicaFailure, status: 'True', reason: FailedCreateHeadPod}, {type: HeadPodReady, status: 'False', reason: HeadPodNotFound}]}}
- {verdict: unverified, apiVersion: ray.io/v1, kind: RayCluster, spec: {suspend: true}, status: {observedGeneration: 2, state: suspended, conditions: [{type: RayClusterSuspended, status: 'True'}]}}

- {verdict: ready, apiVersion: ray.io/v1, kind: RayJob, spec: {}, status: {jobDeploymentStatus: Complete, jobStatus: SUCCEEDED}}
- {verdict: pending, apiVersion: ray.io/v1, kind: RayJob, spec: {backoffLimit: 2}, status: {jobDeploymentStatus: Retrying, jobStatus: FAILED, failed: 1}}
- {verdict: pending, apiVersion: ray.io/v1, kind: RayJob, spec: {}, status: {jobDeploymentStatus: Initializing, rayClusterStatus: {}}}
- {verdict: failed, apiVersion: ray.io/v1, kind: RayJob, spec: {}, status: {jobDeploymentStatus: Complete, jobStatus: STOPPED}}
- {verdict: failed, apiVersion: ray.io/v1, kind: RayJob, spec: {}, status: {jobDeploymentStatus: ValidationFailed, reason: ValidationFailed}}

- {verdict: ready, apiVersion: ray.io/v1, kind: RayService, spec: {}, status: {observedGeneration: 2, activeServiceStatus: {rayClusterName: a, applicationStatuses: {llm: {status: RUNNING}}}, conditions: [{type: Ready, status: 'True', reason: NonZeroServeEndpoints, observedGeneration: 2}, {type: UpgradeInProgress, status: 'False', reason: NoPendingCluster, observedGeneration: 2}]}}
- {verdict: pending, apiVersion: ray.io/v1, kind: RayService, spec: {}, status: {observedGeneration: 2, activeServiceStatus: {rayClusterName: a, applicationStatuses: {llm: {status: RUNNING}}}, conditions: [{type: Ready, status: 'True', reason: NonZeroServeEndpoints, observedGeneration: 2}, {type: UpgradeInProgress, status: 'True', reason: BothActivePendingClustersExist, observedGeneration: 2}]}}
- {verdict: pending, apiVersion: ray.io/v1, kind: RayService, spec: {}, status: {observedGeneration: 2, activeServiceStatus: {rayClusterName: a, applicationStatuses: {llm: {status: DEPLOY_FAILED}}}, conditions: [{type: Ready, status: 'True', reason: NonZeroServeEndpoints, observedGeneration: 2}]}}
- {verdict: failed, apiVersion: ray.io/v1, kind: RayService, spec: {}, status: {conditions: [{type: Ready, status: 'False', reason: ValidationFailed}]}}
- {verdict: pending, apiVersion: ray.io/v1, kind: RayService, spec: {}, status: {observedGeneration: 2, pendingServiceStatus: {rayClusterName: a}, conditions: [{type: Ready, status: 'False', reason: ValidationFailed}]}}

- {verdict: ready, apiVersion: trainer.kubeflow.org/v1alpha1, kind: TrainJob, spec: {}, status: {conditions: [{type: Complete, status: 'True', reason: AllJobsCompleted}]}}
- {verdict: pending, apiVersion: trainer.kubeflow.org/v1alpha1, kind: TrainJob, spec: {}, status: {jobsStatus: [{name: node, active: 1, ready: 1}]}}
- {verdict: unverified, apiVersion: trainer.kubeflow.org/v1alpha1, kind: TrainJob, spec: {suspend: true}, status: {conditions: [{type: Suspended, status: 'True', reason: Suspended}]}}
- {verdict: failed, apiVersion: trainer.kubeflow.org/v1alpha1, kind: TrainJob, spec: {}, status: {conditions: [{type: Failed, status: 'True', reason: DeadlineExceeded}]}}

- {verdict: ready, apiVersion: trainer.kubeflow.org/v1alpha1, kind: ClusterTrainingRuntime, spec: {}}

- {verdict: ready, apiVersion: kubeflow.org/v2beta1, kind: MPIJob, spec: {}, status: {completionTime: '2026-01-01T00:00:00Z', conditions: [{type: Created, status: 'True'}, {type: Running, status: 'False'}, {type: Failed, status: 'False', reason: MPIJobEvicted}, {type: Succeeded, status: 'True'}]}}
- {verdict: pending, apiVersion: kubeflow.org/v2beta1, kind: MPIJob, spec: {}, status: {conditions: [{type: Created, status: 'True'}, {type: Running, status: 'True'}]}}
- {verdict: pending, apiVersion: kubeflow.org/v2beta1, kind: MPIJob, spec: {}, status: {conditions: [{type: Created, status: 'True'}, {type: Failed, status: 'True', reason: MPIJobEvicted}]}}
- {verdict: failed, apiVersion: kubeflow.org/v2beta1, kind: MPIJob, spec: {}, status: {completionTime: '2026-01-01T00:00:00Z', conditions: [{type: Created, status: 'True'}, {type: Failed, status: 'True', reason: BackoffLimitExceeded}]}}
- {verdict: unverified, apiVersion: kubeflow.org/v2beta1, kind: MPIJob, spec: {runPolicy: {suspend: true}}, status: {conditions: [{type: Created, status: 'True'}, {type: Suspended, status: 'True'}]}}

- {verdict: ready, apiVersion: jobset.x-k8s.io/v1alpha2, kind: JobSet, spec: {}, status: {terminalState: Completed, conditions: [{type: Completed, status: 'True', reason: AllJobsCompleted}]}}
- {verdict: pending, apiVersion: jobset.x-k8s.io/v1alpha2, kind: JobSet, spec: {}, status: {restarts: 1, replicatedJobsStatus: [{name: w, failed: 1, active: 0}]}}
- {verdict: pending, apiVersion: jobset.x-k8s.io/v1alpha2, kind: JobSet, spec: {}, status: {restarts: 1, conditions: [{type: RestartingJobSet, status: 'True'}]}}
- {verdict: failed, apiVersion: jobset.x-k8s.io/v1alpha2, kind: JobSet, spec: {}, status: {terminalState: Failed, conditions: [{type: Failed, status: 'True', reason: ReachedMaxRestarts}]}}
- {verdict: unverified, apiVersion: jobset.x-k8s.io/v1alpha2, kind: JobSet, spec: {suspend: true}, status: {conditions: [{type: Suspended, status: 'True'}]}}

- {verdict: ready, apiVersion: leaderworkerset.x-k8s.io/v1, kind: LeaderWorkerSet, spec: {replicas: 2}, status: {observedGeneration: 2, replicas: 2, readyReplicas: 2, updatedReplicas: 2, conditions: [{type: Progressing, status: 'False', observedGeneration: 2}, {type: Available, status: 'True', observedGeneration: 2}]}}
- {verdict: pending, apiVersion: leaderworkerset.x-k8s.io/v1, kind: LeaderWorkerSet, spec: {replicas: 2}, status: {observedGeneration: 2, replicas: 2, readyReplicas: 2, conditions: [{type: Progressing, status: 'True', observedGeneration: 2}, {type: Available, status: 'False', observedGeneration: 2}, {type: UpdateInProgress, status: 'True', observedGeneration: 2}]}}
- {verdict: pending, apiVersion: leaderworkerset.x-k8s.io/v1, kind: LeaderWorkerSet, spec: {replicas: 2}, status: {observedGeneration: 2, replicas: 3, readyReplicas: 3, conditions: [{type: Available, status: 'True', observedGeneration: 2}]}}
- {verdict: ready, apiVersion: leaderworkerset.x-k8s.io/v1, kind: LeaderWorkerSet, spec: {replicas: 0}, status: {observedGeneration: 2, conditions: [{type: Available, status: 'True', observedGeneration: 2}]}}

- {verdict: ready, apiVersion: batch.volcano.sh/v1alpha1, kind: Job, spec: {}, status: {state: {phase: Completed}}}
- {verdict: pending, apiVersion: batch.volcano.sh/v1alpha1, kind: Job, spec: {}, status: {state: {phase: Running}}}
- {verdict: pending, apiVersion: batch.volcano.sh/v1alpha1, kind: Job, spec: {}, status: {state: {phase: Restarting}}}
- {verdict: unverified, apiVersion: batch.volcano.sh/v1alpha1, kind: Job, spec: {}, status: {state: {phase: Aborted}}}
- {verdict: failed, apiVersion: batch.volcano.sh/v1alpha1, kind: Job, spec: {}, status: {state: {phase: Terminated}}}

- {verdict: ready, apiVersion: scheduling.volcano.sh/v1beta1, kind: Queue, spec: {}, status: {state: Open}}
- {verdict: pending, apiVersion: scheduling.volcano.sh/v1beta1, kind: Queue, spec: {}}
- {verdict: unverified, apiVersion: scheduling.volcano.sh/v1beta1, kind: Queue, spec: {}, status: {state: Closed}}

- {verdict: ready, apiVersion: scheduling.volcano.sh/v1beta1, kind: PodGroup, spec: {}, status: {phase: Running, conditions: [{type: Unschedulable, status: 'True', reason: NotEnoughResources}, {type: Scheduled, status: 'True'}]}}
- {verdict: pending, apiVersion: scheduling.volcano.sh/v1beta1, kind: PodGroup, spec: {}, status: {phase: Inqueue, conditions: [{type: Unschedulable, status: 'True', reason: NotEnoughResources}]}}
- {verdict: pending, apiVersion: scheduling.volcano.sh/v1beta1, kind: PodGroup, spec: {}, status: {phase: Pending}}

- {verdict: ready, apiVersion: serving.kserve.io/v1beta1, kind: InferenceService, spec: {}, status: {observedGeneration: 1, modelStatus: {transitionStatus: UpToDate}, conditions: [{type: IngressReady, status: 'True'}, {type: PredictorReady, status: 'True', reason: NewReplicaSetAvailable}, {type: Ready, status: 'True'}, {type: Stopped, status: 'False'}]}}
- {verdict: ready, apiVersion: serving.kserve.io/v1beta1, kind: InferenceService, spec: {predictor: {minReplicas: 0}}, status: {observedGeneration: 2, modelStatus: {transitionStatus: InProgress}, conditions: [{type: LatestDeploymentReady, status: 'True'}, {type: PredictorReady, status: 'True'}, {type: Ready, status: 'True'}]}}
- {verdict: pending, apiVersion: serving.kserve.io/v1beta1, kind: InferenceService, spec: {}, status: {observedGeneration: 2, modelStatus: {transitionStatus: UpToDate}, conditions: [{type: PredictorReady, status: 'True', reason: MinimumReplicasAvailable}, {type: Ready, status: 'True'}]}}
- {verdict: pending, apiVersion: serving.kserve.io/v1beta1, kind: InferenceService, spec: {}, status: {observedGeneration: 2, modelStatus: {transitionStatus: InvalidSpec}, conditions: [{type: PredictorReady, status: 'True'}, {type: Ready, status: 'True'}]}}
- {verdict: unverified, apiVersion: serving.kserve.io/v1beta1, kind: InferenceService, metadata: {annotations: {serving.kserve.io/stop: 'true'}}, spec: {}, status: {conditions: [{type: Ready, status: 'False', reason: Stopped}, {type: Stopped, status: 'True'}]}}

- {verdict: ready, apiVersion: serving.kserve.io/v1alpha2, kind: LLMInferenceService, spec: {}, status: {observedGeneration: 2, conditions: [{type: PresetsCombined, status: 'True'}, {type: WorkloadsReady, status: 'True'}, {type: RouterReady, status: 'True'}, {type: Ready, status: 'True'}]}}
- {verdict: pending, apiVersion: serving.kserve.io/v1alpha2, kind: LLMInferenceService, spec: {}, status: {observedGeneration: 2, conditions: [{type: PresetsCombined, status: 'True'}, {type: WorkloadsReady, status: 'False', reason: MinimumReplicasUnavailable}, {type: Ready, status: 'False', reason: MinimumReplicasUnavailable}]}}
- {verdict: pending, apiVersion: serving.kserve.io/v1alpha2, kind: LLMInferenceService, spec: {}, status: {observedGeneration: 2, conditions: [{type: PresetsCombined, status: 'False', reason: ConfigNotFound}, {type: Ready, status: 'True'}]}}

- {verdict: ready, apiVersion: serving.kserve.io/v1alpha1, kind: ServingRuntime, spec: {}}

- {verdict: ready, apiVersion: gateway.networking.k8s.io/v1, kind: GatewayClass, spec: {}, status: {conditions: [{type: Accepted, status: 'True', reason: Accepted, observedGeneration: 2}]}}
- {verdict: pending, apiVersion: gateway.networking.k8s.io/v1, kind: GatewayClass, spec: {}, status: {conditions: [{type: Accepted, status: 'Unknown', reason: Pending}]}}
- {verdict: pending, apiVersion: gateway.networking.k8s.io/v1, kind: GatewayClass, spec: {}, status: {conditions: [{type: Accepted, status: 'False', reason: InvalidParameters, observedGeneration: 2}]}}

- {verdict: ready, apiVersion: gateway.networking.k8s.io/v1, kind: Gateway, spec: {}, status: {conditions: [{type: Accepted, status: 'True', reason: Accepted, observedGeneration: 2}, {type: Programmed, status: 'True', reason: Programmed, observedGeneration: 2}], listeners: [{name: http, conditions: [{type: Accepted, status: 'True', reason: Accepted, observedGeneration: 2}, {type: Programmed, status: 'True', reason: Programmed, observedGeneration: 2}, {type: ResolvedRefs, status: 'True', reason: ResolvedRefs, observedGeneration: 2}, {type: Conflicted, status: 'False', reason: NoConflicts, observedGeneration: 2}]}]}}
- {verdict: pending, apiVersion: gateway.networking.k8s.io/v1, kind: Gateway, spec: {}, status: {conditions: [{type: Accepted, status: 'Unknown', reason: Pending}, {type: Programmed, status: 'Unknown', reason: Pending}]}}
- {verdict: pending, apiVersion: gateway.networking.k8s.io/v1, kind: Gateway, spec: {}, status: {conditions: [{type: Accepted, status: 'True', reason: Accepted, observedGeneration: 2}, {type: Programmed, status: 'False', reason: AddressNotAssigned, observedGeneration: 2}]}}
- {verdict: pending, apiVersion: gateway.networking.k8s.io/v1, kind: Gateway, spec: {}, status: {conditions: [{type: Accepted, status: 'True', reason: Accepted, observedGeneration: 2}, {type: Programmed, status: 'True', reason: Programmed, observedGeneration: 2}], listeners: [{name: https, conditions: [{type: Programmed, status: 'False', reason: Invalid, observedGeneration: 2}, {type: ResolvedRefs, status: 'False', reason: InvalidCertificateRef, observedGeneration: 2}]}]}}

- {verdict: ready, apiVersion: gateway.networking.k8s.io/v1, kind: HTTPRoute, spec: {parentRefs: [{name: a}]}, status: {parents: [{parentRef: {kind: Gateway, name: a, namespace: ns}, controllerName: example.com/gw, conditions: [{type: Accepted, status: 'True', reason: Accepted, observedGeneration: 2}, {type: ResolvedRefs, status: 'True', reason: ResolvedRefs, observedGeneration: 2}]}]}}
- {verdict: pending, apiVersion: gateway.networking.k8s.io/v1, kind: HTTPRoute, spec: {parentRefs: [{name: a}, {name: a, namespace: other}]}, status: {parents: [{parentRef: {kind: Gateway, name: a, namespace: ns}, controllerName: example.com/gw, conditions: [{type: Accepted, status: 'True', reason: Accepted, observedGeneration: 2}, {type: ResolvedRefs, status: 'True', reason: ResolvedRefs, observedGeneration: 2}]}]}}
- {verdict: pending, apiVersion: gateway.networking.k8s.io/v1, kind: HTTPRoute, spec: {parentRefs: [{name: a}]}, status: {parents: [{parentRef: {kind: Gateway, name: a, namespace: ns}, controllerName: example.com/gw, conditions: [{type: Accepted, status: 'True', reason: Accepted, observedGeneration: 1}, {type: ResolvedRefs, status: 'True', reason: ResolvedRefs, observedGeneration: 1}]}]}}
- {verdict: pending, apiVersion: gateway.networking.k8s.io/v1, kind: HTTPRoute, spec: {parentRefs: [{name: a}]}, status: {parents: [{parentRef: {kind: Gateway, name: a, namespace: ns}, controllerName: example.com/gw, conditions: [{type: Accepted, status: 'True', reason: Accepted, observedGeneration: 2}, {type: ResolvedRefs, status: 'False', reason: BackendNotFound, observedGeneration: 2}]}]}}
- {verdict: pending, apiVersion: gateway.networking.k8s.io/v1, kind: HTTPRoute, spec: {parentRefs: [{name: a}]}}

- {verdict: ready, apiVersion: gateway.networking.k8s.io/v1, kind: GRPCRoute, spec: {parentRefs: [{name: a}]}, status: {parents: [{parentRef: {kind: Gateway, name: a, namespace: ns}, controllerName: example.com/gw, conditions: [{type: Accepted, status: 'True', reason: Accepted, observedGeneration: 2}, {type: ResolvedRefs, status: 'True', reason: ResolvedRefs, observedGeneration: 2}]}]}}
- {verdict: pending, apiVersion: gateway.networking.k8s.io/v1, kind: GRPCRoute, spec: {parentRefs: [{name: a}]}, status: {parents: [{parentRef: {kind: Gateway, name: a, namespace: ns}, controllerName: example.com/gw, conditions: [{type: Accepted, status: 'False', reason: NotAllowedByListeners, observedGeneration: 2}]}]}}
- {verdict: ready, apiVersion: gateway.networking.k8s.io/v1, kind: GRPCRoute, spec: {}}

- {verdict: ready, apiVersion: gateway.networking.k8s.io/v1, kind: ReferenceGrant, spec: {}}

- {verdict: ready, apiVersion: slinky.slurm.net/v1beta1, kind: NodeSet, spec: {replicas: 2, updateStrategy: {type: ScheduledUpdate}}, status: {observedGeneration: 2, nodeSetHash: h, desired: 2, replicas: 2, updatedReplicas: 2, availableReplicas: 2, conditions: [{type: ReservationCreated, status: 'True', reason: Created, observedGeneration: 1}]}}
- {verdict: pending, apiVersion: slinky.slurm.net/v1beta1, kind: NodeSet, spec: {replicas: 2}, status: {observedGeneration: 2, nodeSetHash: h, desired: 2, replicas: 2, updatedReplicas: 2}}
- {verdict: pending, apiVersion: slinky.slurm.net/v1beta1, kind: NodeSet, spec: {replicas: 2}, status: {observedGeneration: 2, nodeSetHash: h, desired: 2, replicas: 2, updatedReplicas: 2, availableReplicas: 2, slurmDown: 1}}
- {verdict: unverified, apiVersion: slinky.slurm.net/v1beta1, kind: NodeSet, spec: {replicas: 2, updateStrategy: {type: OnDelete}}, status: {observedGeneration: 2, nodeSetHash: h, desired: 2, replicas: 2, availableReplicas: 2}}
- {verdict: ready, apiVersion: slinky.slurm.net/v1beta1, kind: NodeSet, spec: {scalingMode: DaemonSet, replicas: 1}, status: {observedGeneration: 2, nodeSetHash: h}}

- {verdict: unverified, apiVersion: slinky.slurm.net/v1beta1, kind: Controller, spec: {}}

- {verdict: unverified, apiVersion: slinky.slurm.net/v1beta1, kind: RestApi, spec: {}}

- {verdict: unverified, apiVersion: slinky.slurm.net/v1beta1, kind: Accounting, spec: {}}

- {verdict: unverified, apiVersion: slinky.slurm.net/v1beta1, kind: LoginSet, spec: {}, status: {replicas: 1, selector: a=b}}
