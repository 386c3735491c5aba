# What `bringup init` can be asked for, and how each is recognised on a node. docs/init.md describes this format.
choices:
  target:
    generic: {aliases: [bare-metal]}
    gke: {os: cos}
    eks: {os: amazon-linux}
    aks: {os: ubuntu}
    openshift: {os: rhcos}
    k3s: {}
  intent:
    training: {}
    inference: {}
    slurm: {}
  os:
    ubuntu: {}
    cos: {aliases: [container-optimized-os]}
    amazon-linux: {aliases: [al2023]}
    bottlerocket: {}
    rhcos: {aliases: [red-hat-enterprise-linux-coreos]}
  gpu:
    a100: {instanceTypes: [p4d.*, p4de.*, a2-*gpu-*, "*_A100_*", Standard_ND96asr_v4]}
    h100: {instanceTypes: [p5.*, a3-highgpu-*, a3-megagpu-*, a3-edgegpu-*, "*_H100_*"]}
    h200: {instanceTypes: [p5e.*, p5en.*, a3-ultragpu-*, "*_H200_*"]}
    b200: {instanceTypes: [p6-b200.*, a4-highgpu-*]}
    gb200: {instanceTypes: [p6e-gb200.*, a4x-highgpu-*, "*_GB200_*"]}
    l40s: {instanceTypes: [g6e.*]}
    l4: {instanceTypes: [g6.*, gr6.*, g2-standard-*]}
    a10g: {instanceTypes: [g5.*]}
    t4: {instanceTypes: [g4dn.*, "*_T4_*"]}

# Which components a stack gets.
layers:
  - use: [cert-manager, nfd, gpu-operator]
  - unless: {target: openshift}
    use: [monitoring]
  - when: {intent: [training, slurm], target: [generic, k3s, aks, openshift], gpu: [a100, h100, h200, b200, gb200]}
    # NFD labels network adapters only if it is set up as the GPU operator wants it, with vendors alone in its labels.
    device: {label: feature.node.kubernetes.io/pci-15b3.present, beside: feature.node.kubernetes.io/pci-10de.present}
    use: [network-operator]
  - when: {intent: [training, slurm], target: eks, gpu: [a100, h100, h200, b200, gb200]}
    use: [efa]
  - when: {os: cos, with: gpu-operator}
    unless: {target: openshift}
    use: [driver-installer]
  - when: {gpu: gb200}
    use: [dra-driver]
  - when: {intent: training}
    use: [kueue, trainer]
  - when: {intent: inference}
    use: [leader-worker-set, model-server]
  - when: {intent: inference, with: monitoring}
    use: [prometheus-adapter]
  - when: {intent: slurm}
    use: [slurm]

  - when: {with: kueue}
    use: [queues]
  - when: {with: trainer}
    use: [training-runtime]
  - when: {with: network-operator}
    use: [rdma]
  - when: {with: slurm}
    use: [slurm-operator]
  - when: {with: slurm-operator}
    use: [slurm-operator-crds]
  - when: {target: openshift, with: nfd}
    use: [node-labels]
  - when: {target: openshift, with: gpu-operator}
    use: [gpu-policy]
