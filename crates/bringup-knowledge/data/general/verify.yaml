verify:
  images:
    # CUDA 12 runs on older drivers than CUDA 13 does.
    - {image: "nvcr.io/nvidia/pytorch:25.06-py3"}
    - {image: "public.ecr.aws/deep-learning-containers/pytorch:2.12-cu130-amzn2023", forResource: vpc.amazonaws.com/efa}
  # A shared plugin offers many slots, each with all adapters. The others offer each adapter once.
  rdmaResources:
    rdma/*: one
    nvidia.com/hostdev*: all
    nvidia.com/mlnxnics: all
    nvidia.com/rdma*: all
    vpc.amazonaws.com/efa: all
  likeLabels: [node.kubernetes.io/instance-type, nvidia.com/gpu.machine]
  topologyLabels:
    - fabric.topograph.run/tier-0
    - network.topology.nvidia.com/leaf
    - cloud.google.com/gce-topology-subblock
    - cloud.google.com/gce-topology-block
    - topology.k8s.aws/network-node-layer-3
    - oci.oraclecloud.com/rdma.local_block_id
    - backend.coreweave.cloud/leafgroup
    - ib.coreweave.cloud/leafgroup
    - nvidia.com/gpu.clique
    - topology.kubernetes.io/rack
  replicaLabels: [nvidia.com/gpu.replicas]
  claimDrivers: [gpu.nvidia.com]
  runtimeClasses: [nvidia]
