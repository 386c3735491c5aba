# Certificates, nodes, drivers and metrics.
layers:
  - stack:
      requires: {kubernetes: ">= 1.32"}
      scheduling:
        gpu:
          tolerations: [{key: nvidia.com/gpu, operator: Exists, effect: NoSchedule}]

  - unless: {target: openshift}
    components:
      cert-manager:
        "#": Certificates for webhooks.
        namespace: cert-manager
        helm:
          chart: cert-manager
          repo: https://charts.jetstack.io
          version: v1.21.1
          values: [{crds: {enabled: true}}]
      nfd:
        "#": Labels each node with its devices, by vendor, as NVIDIA's operators expect.
        namespace: node-feature-discovery
        helm:
          chart: node-feature-discovery
          repo: oci://registry.k8s.io/nfd/charts
          version: 0.19.0
          values:
            - worker: {config: {sources: {pci: {deviceClassWhitelist: ["02", "03"], deviceLabelFields: [vendor]}}}}
            - "#": Tainted nodes need labels too.
              worker: {tolerations: [{operator: Exists, effect: NoSchedule}]}
      monitoring:
        "#": Prometheus, Alertmanager and Grafana. Metrics are lost on a restart until you add storage.
        namespace: monitoring
        helm:
          chart: kube-prometheus-stack
          repo: https://prometheus-community.github.io/helm-charts
          version: 88.5.3
          release: kube-prometheus-stack
          values:
            - "#": Scrapes what other releases offer, too.
              prometheus:
                prometheusSpec: {serviceMonitorSelectorNilUsesHelmValues: false}
      prometheus-adapter:
        "#": Lets autoscalers read Prometheus's metrics.
        namespace: monitoring
        helm:
          chart: prometheus-adapter
          repo: https://prometheus-community.github.io/helm-charts
          version: 5.3.0
          values: [{prometheus: {url: "http://prometheus-operated.monitoring.svc"}}]
      gpu-operator:
        "#": Offers the GPUs to pods as `nvidia.com/gpu`.
        namespace: gpu-operator
        helm:
          chart: gpu-operator
          repo: https://helm.ngc.nvidia.com/nvidia
          version: v26.3.3
          values: [{nfd: {enabled: false}}]
      network-operator:
        "#": Manages NVIDIA's InfiniBand and RoCE adapters.
        namespace: network-operator
        helm:
          chart: network-operator
          repo: https://helm.ngc.nvidia.com/nvidia
          version: 26.4.1
          values: [{nfd: {enabled: false}}]
      rdma:
        "#": Offers those adapters to pods as `rdma/shared`.
        manifests: manifests/rdma.yaml

  - when: {with: monitoring}
    components:
      gpu-operator:
        helm:
          values: [{dcgmExporter: {serviceMonitor: {enabled: true}}}]

  - components:
      dra-driver:
        "#": Compute domains, for NVLink between nodes.
        namespace: dra-driver
        helm:
          chart: dra-driver-nvidia-gpu
          repo: oci://registry.k8s.io/dra-driver-nvidia/charts
          version: 0.4.0
          values:
            - "#": The GPU operator offers the GPUs. With both on, each would be offered twice.
              resources: {gpus: {enabled: false}}
    files:
      manifests/rdma.yaml: |
        # This never becomes ready unless some node has an NVIDIA (Mellanox) adapter. If none has, leave it out.
        # It uses the kernel's own drivers. Add `ofedDriver` for NVIDIA's, which interrupt the network as they load.
        apiVersion: mellanox.com/v1alpha1
        kind: NicClusterPolicy
        metadata:
          name: nic-cluster-policy
        spec:
          rdmaSharedDevicePlugin:
            repository: nvcr.io/nvidia/mellanox
            image: k8s-rdma-shared-dev-plugin
            version: network-operator-v26.4.1
            config: '{"configList": [{"resourceName": "shared", "rdmaHcaMax": 63, "selectors": {"vendors": ["15b3"]}}]}'

  - when: {with: dra-driver}
    stack:
      requires: {kubernetes: ">= 1.34"}

  - unless: {os: [cos, amazon-linux, bottlerocket]}
    components:
      dra-driver:
        helm:
          values: [{"#": Where the GPU operator puts the driver., nvidiaDriverRoot: /run/nvidia/driver}]
