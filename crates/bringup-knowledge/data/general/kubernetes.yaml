platforms:
  generic: {}

kinds:
  Pod:
    scheduling: {pods: [spec]}
  Deployment.apps: &workload
    scheduling: {pods: [spec.template.spec]}
  StatefulSet.apps: *workload
  ReplicaSet.apps: *workload
  ReplicationController: *workload
  Job.batch: *workload
  DaemonSet.apps:
    scheduling: {pods: [spec.template.spec], nodes: all}
  CronJob.batch:
    scheduling: {pods: [spec.jobTemplate.spec.template.spec]}

# Taints that a node loses once it, or something on it, is ready.
passingTaints:
  - node.kubernetes.io/not-ready
  - node.kubernetes.io/unreachable
  - node.kubernetes.io/network-unavailable
  - node.kubernetes.io/*-pressure
  - node.cloudprovider.kubernetes.io/uninitialized
  - "*/agent-not-ready"
  - readiness.k8s.io/*

# Whatever the vendor, a pod that asks for such a resource or node label is meant for the GPU nodes.
gpuRequests: ["*/gpu*", "*accelerator*"]
