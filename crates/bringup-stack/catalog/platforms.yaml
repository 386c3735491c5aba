# What each platform changes.
layers:
  - when: {target: [generic, k3s]}
    unless: {os: [cos, amazon-linux, bottlerocket]}
    note: "The GPU operator installs the driver. If the nodes have one already, set its `driver: {enabled: false}`."

  - when: {target: [gke, eks, aks, k3s]}
    components:
      monitoring:
        helm:
          values:
            - "#": This platform doesn't expose its control plane.
              kubeControllerManager: {enabled: false}
              kubeScheduler: {enabled: false}
              kubeEtcd: {enabled: false}

  - when: {target: k3s}
    components:
      gpu-operator:
        helm:
          values:
            - "#": k3s has a containerd of its own.
              toolkit:
                env:
                  - {name: CONTAINERD_SOCKET, value: /run/k3s/containerd/containerd.sock}
                  - {name: CONTAINERD_CONFIG, value: /var/lib/rancher/k3s/agent/etc/containerd/config.toml}

  - when: {target: gke}
    note: Create GPU node pools with `gpu-driver-version=disabled` and the label `gke-no-default-nvidia-gpu-device-plugin=true`.
    components:
      gpu-operator:
        helm:
          values:
            - "#": Reads containerd's settings from their file.
              toolkit: {env: [{name: RUNTIME_CONFIG_SOURCE, value: file}]}
  - when: {target: gke, gpu: gb200}
    stack:
      scheduling:
        gpu:
          tolerations: [{key: kubernetes.io/arch, operator: Exists, effect: NoSchedule}]
  - when: {os: cos}
    unless: {target: openshift}
    stack:
      requires: {os: cos || container-optimized}
    components:
      gpu-operator:
        helm:
          values:
            - "#": Google's driver, in the one place on the node where programs can be installed.
              driver: {enabled: false}
              hostPaths: {driverInstallDir: /home/kubernetes/bin/nvidia}
              toolkit: {installDir: /home/kubernetes/bin/nvidia}
      dra-driver:
        helm:
          values: [{nvidiaDriverRoot: /home/kubernetes/bin/nvidia}]
      driver-installer:
        "#": Installs Google's driver. GKE doesn't, on nodes that switch its device plugin off.
        namespace: kube-system
        manifests: manifests/driver-installer.yaml
    files:
      manifests/driver-installer.yaml: |
        apiVersion: apps/v1
        kind: DaemonSet
        metadata:
          name: nvidia-driver-installer
        spec:
          selector:
            matchLabels: {k8s-app: nvidia-driver-installer}
          template:
            metadata:
              labels: {k8s-app: nvidia-driver-installer}
            spec:
              nodeSelector: {cloud.google.com/gke-os-distribution: cos}
              affinity:
                nodeAffinity:
                  requiredDuringSchedulingIgnoredDuringExecution:
                    nodeSelectorTerms:
                      - matchExpressions: [{key: cloud.google.com/gke-accelerator, operator: Exists}]
              tolerations: [{operator: Exists}]
              priorityClassName: system-node-critical
              hostNetwork: true
              hostPID: true
              initContainers:
                # Each node comes with this image, in the version that fits its kernel.
                - name: install
                  image: cos-nvidia-installer:fixed
                  imagePullPolicy: Never
                  command: [/cos-gpu-installer, install, --version=latest]
                  securityContext: {privileged: true}
                  env:
                    - {name: ROOT_MOUNT_DIR, value: /root}
                    - {name: NVIDIA_INSTALL_DIR_HOST, value: /home/kubernetes/bin/nvidia}
                    - {name: NVIDIA_INSTALL_DIR_CONTAINER, value: /usr/local/nvidia}
                    - {name: COS_TOOLS_DIR_HOST, value: /var/lib/cos-tools}
                    - {name: COS_TOOLS_DIR_CONTAINER, value: /build/cos-tools}
                    - {name: VULKAN_ICD_DIR_HOST, value: /home/kubernetes/bin/nvidia/vulkan/icd.d}
                    - {name: VULKAN_ICD_DIR_CONTAINER, value: /etc/vulkan/icd.d}
                  volumeMounts:
                    - {name: host, mountPath: /root}
                    - {name: devices, mountPath: /dev}
                    - {name: driver, mountPath: /usr/local/nvidia}
                    - {name: tools, mountPath: /build/cos-tools}
                    - {name: vulkan, mountPath: /etc/vulkan/icd.d}
              containers:
                - {name: done, image: "registry.k8s.io/pause:3.10"}
              volumes:
                - {name: host, hostPath: {path: /}}
                - {name: devices, hostPath: {path: /dev}}
                - {name: driver, hostPath: {path: /home/kubernetes/bin/nvidia}}
                - {name: tools, hostPath: {path: /var/lib/cos-tools}}
                - {name: vulkan, hostPath: {path: /home/kubernetes/bin/nvidia/vulkan/icd.d}}

  - when: {target: eks}
    components:
      efa:
        "#": Offers the EFA adapters to pods as `vpc.amazonaws.com/efa`.
        namespace: kube-system
        helm:
          chart: aws-efa-k8s-device-plugin
          repo: https://aws.github.io/eks-charts
          version: v0.5.30
          values: [{tolerations: [{operator: Exists, effect: NoSchedule}]}]
  - when: {with: efa}
    note: Create the GPU node groups with EFA enabled, in one placement group. Its plugin's image comes from us-west-2.
  - when: {os: amazon-linux}
    note: Use the NVIDIA variant of Amazon Linux for GPU nodes.
    stack:
      requires: {os: amzn || amazon linux}
  - when: {os: bottlerocket}
    note: Use the NVIDIA variant of Bottlerocket for GPU nodes.
    stack:
      requires: {os: bottlerocket}
  - when: {os: [amazon-linux, bottlerocket]}
    unless: {target: openshift}
    components:
      gpu-operator:
        helm:
          values: [{"#": The node's image has these., driver: {enabled: false}, toolkit: {enabled: false}}]
  - when: {os: bottlerocket}
    unless: {target: openshift}
    components:
      gpu-operator:
        helm:
          values: [{devicePlugin: {enabled: false}}]

  - when: {target: aks}
    note: The GPU operator installs the driver, so create GPU node pools with `--gpu-driver none`.
    stack:
      scheduling:
        gpu:
          tolerations: [{key: sku, value: gpu, effect: NoSchedule}]

  - when: {target: openshift}
    note: Operators are pinned to a channel, and OLM updates them within it. OpenShift brings its own monitoring.
    components:
      cert-manager:
        "#": Certificates for webhooks.
        namespace: cert-manager-operator
        operator: {package: openshift-cert-manager-operator, channel: stable-v1, source: redhat-operators}
      nfd:
        namespace: openshift-nfd
        operator: {package: nfd, channel: stable, source: redhat-operators}
      node-labels:
        "#": Labels each node with its devices, by vendor, as NVIDIA's operators expect.
        namespace: openshift-nfd
        manifests: manifests/node-labels.yaml
      gpu-operator:
        namespace: nvidia-gpu-operator
        operator: {package: gpu-operator-certified, channel: v26.3, source: certified-operators}
      gpu-policy:
        "#": Builds the driver, and offers the GPUs to pods as `nvidia.com/gpu`.
        manifests: manifests/gpu-policy.yaml
      network-operator:
        "#": Manages NVIDIA's InfiniBand and RoCE adapters.
        namespace: nvidia-network-operator
        operator: {package: nvidia-network-operator, channel: v26.4, source: certified-operators}
      rdma:
        "#": Offers those adapters to pods as `rdma/shared`.
        manifests: manifests/rdma.yaml
    files:
      manifests/node-labels.yaml: |
        apiVersion: nfd.openshift.io/v1
        kind: NodeFeatureDiscovery
        metadata:
          name: nfd-instance
        spec:
          operand: {}
          workerConfig:
            configData: |
              sources:
                pci: {deviceClassWhitelist: ["02", "03"], deviceLabelFields: [vendor]}
      manifests/gpu-policy.yaml: |
        # The operator supplies the images, in the versions of its own release.
        apiVersion: nvidia.com/v1
        kind: ClusterPolicy
        metadata:
          name: gpu-cluster-policy
        spec:
          operator: {use_ocp_driver_toolkit: true}
          daemonsets: {}
          driver: {enabled: true}
          toolkit: {enabled: true}
          devicePlugin: {enabled: true}
          gfd: {enabled: true}
          dcgm: {enabled: true}
          dcgmExporter: {enabled: true, serviceMonitor: {enabled: true}}
          nodeStatusExporter: {enabled: true}
  - when: {target: openshift, with: slurm}
    note: Slurm's pods are privileged. Grant the `slurm` namespace's service account the `privileged` SCC.
