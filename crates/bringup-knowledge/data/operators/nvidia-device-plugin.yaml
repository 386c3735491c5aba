operators:
  nvidia-device-plugin:
    images: [k8s-device-plugin]
    nodeLabels: [nvidia.com/*]
    nodeResources: [nvidia.com/gpu*, nvidia.com/mig-*]

singletons:
  NVIDIA's device plugin:
    program: {images: [k8s-device-plugin, nvidia-gpu-device-plugin]}
    unlessRuns: [mps-control-daemon, gpu-feature-discovery]
    kinds:
      - kind: ClusterPolicy.nvidia.com
        when: "!has(spec.devicePlugin) || !has(spec.devicePlugin.enabled) || spec.devicePlugin.enabled"
    help: >-
      keep one: set `devicePlugin.enabled=false`, or on GKE give the nodes the label
      `gke-no-default-nvidia-gpu-device-plugin=true`

# Labels, resources and taints by which a node is known to have a GPU.
gpuMarks:
  - nvidia.com/gpu
  - nvidia.com/gpu.present
  - nvidia.com/gpu.product
  - nvidia.com/mig-*
  - feature.node.kubernetes.io/pci-*10de.present
gpuRequests: ["*nvidia.com/*", "*pci-10de*", "*_10de*"]

nodeFacts:
  gpuModel: [nvidia.com/gpu.product]
  gpuCount: [nvidia.com/gpu.count]
  driver: [nvidia.com/cuda.driver-version.full]
