# docs/knowledge.md describes this format.

# Built-in APIs that not every supported version of Kubernetes serves. Kinds are listed with their plurals.
apis:
  - apiVersion: extensions/v1beta1
    kinds: {Deployment: deployments, DaemonSet: daemonsets, ReplicaSet: replicasets, NetworkPolicy: networkpolicies}
    clusterKinds: {PodSecurityPolicy: podsecuritypolicies}
    removed: "1.16"
  - {apiVersion: apps/v1beta1, kinds: {Deployment: deployments, StatefulSet: statefulsets}, removed: "1.16"}
  - apiVersion: apps/v1beta2
    kinds: {Deployment: deployments, DaemonSet: daemonsets, ReplicaSet: replicasets, StatefulSet: statefulsets}
    removed: "1.16"
  - {apiVersion: extensions/v1beta1, kinds: {Ingress: ingresses}, removed: "1.22"}
  - apiVersion: networking.k8s.io/v1beta1
    kinds: {Ingress: ingresses}
    clusterKinds: {IngressClass: ingressclasses}
    removed: "1.22"
  - apiVersion: admissionregistration.k8s.io/v1beta1
    clusterKinds:
      MutatingWebhookConfiguration: mutatingwebhookconfigurations
      ValidatingWebhookConfiguration: validatingwebhookconfigurations
    removed: "1.22"
  - apiVersion: apiextensions.k8s.io/v1beta1
    clusterKinds: {CustomResourceDefinition: customresourcedefinitions}
    removed: "1.22"
  - {apiVersion: apiregistration.k8s.io/v1beta1, clusterKinds: {APIService: apiservices}, removed: "1.22"}
  - {apiVersion: coordination.k8s.io/v1beta1, kinds: {Lease: leases}, removed: "1.22"}
  - apiVersion: rbac.authorization.k8s.io/v1beta1
    kinds: {Role: roles, RoleBinding: rolebindings}
    clusterKinds: {ClusterRole: clusterroles, ClusterRoleBinding: clusterrolebindings}
    removed: "1.22"
  - {apiVersion: certificates.k8s.io/v1beta1, clusterKinds: {CertificateSigningRequest: certificatesigningrequests}, removed: "1.22"}
  - {apiVersion: scheduling.k8s.io/v1beta1, clusterKinds: {PriorityClass: priorityclasses}, removed: "1.22"}
  - {apiVersion: storage.k8s.io/v1beta1, clusterKinds: {CSIDriver: csidrivers, StorageClass: storageclasses}, removed: "1.22"}
  - {apiVersion: batch/v1beta1, kinds: {CronJob: cronjobs}, removed: "1.25"}
  - {apiVersion: discovery.k8s.io/v1beta1, kinds: {EndpointSlice: endpointslices}, removed: "1.25"}
  - {apiVersion: autoscaling/v2beta1, kinds: &autoscaler {HorizontalPodAutoscaler: horizontalpodautoscalers}, removed: "1.25"}
  - {apiVersion: policy/v1beta1, kinds: {PodDisruptionBudget: poddisruptionbudgets}, removed: "1.25"}
  - apiVersion: policy/v1beta1
    clusterKinds: {PodSecurityPolicy: podsecuritypolicies}
    removed: "1.25"
    instead: the namespace's Pod Security labels, and turn this object off
  - {apiVersion: node.k8s.io/v1beta1, clusterKinds: {RuntimeClass: runtimeclasses}, removed: "1.25"}
  - {apiVersion: autoscaling/v2beta2, kinds: *autoscaler, removed: "1.26"}
  - apiVersion: flowcontrol.apiserver.k8s.io/v1beta1
    clusterKinds: &flows {FlowSchema: flowschemas, PriorityLevelConfiguration: prioritylevelconfigurations}
    removed: "1.26"
  - {apiVersion: storage.k8s.io/v1beta1, kinds: {CSIStorageCapacity: csistoragecapacities}, removed: "1.27"}
  - {apiVersion: flowcontrol.apiserver.k8s.io/v1beta2, clusterKinds: *flows, added: "1.23", removed: "1.29"}
  - {apiVersion: flowcontrol.apiserver.k8s.io/v1beta3, clusterKinds: *flows, added: "1.26", removed: "1.32"}
  - {apiVersion: batch/v1, kinds: {CronJob: cronjobs}, added: "1.21"}
  - {apiVersion: policy/v1, kinds: {PodDisruptionBudget: poddisruptionbudgets}, added: "1.21"}
  - {apiVersion: autoscaling/v2, kinds: *autoscaler, added: "1.23"}
  - {apiVersion: flowcontrol.apiserver.k8s.io/v1, clusterKinds: *flows, added: "1.29"}
  - apiVersion: admissionregistration.k8s.io/v1
    clusterKinds: &validating
      ValidatingAdmissionPolicy: validatingadmissionpolicies
      ValidatingAdmissionPolicyBinding: validatingadmissionpolicybindings
    added: "1.30"
  - {apiVersion: admissionregistration.k8s.io/v1beta1, clusterKinds: *validating, added: "1.28", optIn: true}
  - apiVersion: admissionregistration.k8s.io/v1
    clusterKinds: &mutating
      MutatingAdmissionPolicy: mutatingadmissionpolicies
      MutatingAdmissionPolicyBinding: mutatingadmissionpolicybindings
    added: "1.36"
  - {apiVersion: admissionregistration.k8s.io/v1beta1, clusterKinds: *mutating, added: "1.34", optIn: true}
  - {apiVersion: storage.k8s.io/v1beta1, clusterKinds: {VolumeAttributesClass: volumeattributesclasses}, added: "1.31", optIn: true}
  - {apiVersion: networking.k8s.io/v1, clusterKinds: {ServiceCIDR: servicecidrs, IPAddress: ipaddresses}, added: "1.33"}
  - {apiVersion: storage.k8s.io/v1, clusterKinds: {VolumeAttributesClass: volumeattributesclasses}, added: "1.34"}
  - apiVersion: resource.k8s.io/v1
    kinds: &claims {ResourceClaim: resourceclaims, ResourceClaimTemplate: resourceclaimtemplates}
    clusterKinds: &devices {DeviceClass: deviceclasses, ResourceSlice: resourceslices}
    added: "1.34"
  - {apiVersion: resource.k8s.io/v1beta1, kinds: *claims, clusterKinds: *devices, added: "1.32", optIn: true}
  - {apiVersion: resource.k8s.io/v1beta2, kinds: *claims, clusterKinds: *devices, added: "1.33", optIn: true}

platforms:
  gke:
    toleratesExtendedResources: true
    apis:
      - {apiVersion: cloud.google.com/v1, kinds: {BackendConfig: backendconfigs}}
      - {apiVersion: networking.gke.io/v1, kinds: {ManagedCertificate: managedcertificates}}
  eks:
    toleratesExtendedResources: true
    lacksDefaultStorageClass: true
  aks:
    toleratesExtendedResources: true
  k3s:
    provides: [RuntimeClass/nvidia, RuntimeClass/nvidia-experimental, RuntimeClass/crun]
    apis:
      - {apiVersion: helm.cattle.io/v1, kinds: {HelmChart: helmcharts, HelmChartConfig: helmchartconfigs}}
  openshift:
    provides: [ConfigMap/openshift-service-ca.crt, ServiceAccount/builder, ServiceAccount/deployer, PriorityClass/openshift-user-critical]
    apis:
      - {apiVersion: route.openshift.io/v1, kinds: {Route: routes}}
      - {apiVersion: image.openshift.io/v1, kinds: {ImageStream: imagestreams}}
      - {apiVersion: security.openshift.io/v1, clusterKinds: {SecurityContextConstraints: securitycontextconstraints}}
      - {apiVersion: machineconfiguration.openshift.io/v1, clusterKinds: {MachineConfig: machineconfigs, KubeletConfig: kubeletconfigs}}
      - {apiVersion: k8s.cni.cncf.io/v1, kinds: {NetworkAttachmentDefinition: network-attachment-definitions}}
      - {apiVersion: operators.coreos.com/v1, kinds: {OperatorGroup: operatorgroups}}
      - apiVersion: operators.coreos.com/v1alpha1
        kinds:
          CatalogSource: catalogsources
          ClusterServiceVersion: clusterserviceversions
          InstallPlan: installplans
          Subscription: subscriptions
      - apiVersion: monitoring.coreos.com/v1
        kinds:
          Alertmanager: alertmanagers
          PodMonitor: podmonitors
          Probe: probes
          Prometheus: prometheuses
          PrometheusRule: prometheusrules
          ServiceMonitor: servicemonitors

kinds:
  ClusterPolicy.nvidia.com:
    operandPods:
      # With `psa.enabled` the operator labels its namespace itself.
      privileged: "!has(spec.psa) || !has(spec.psa.enabled) || !spec.psa.enabled"
      tolerations: spec.daemonsets.tolerations
      defaultTolerations: [{key: nvidia.com/gpu, operator: Exists, effect: NoSchedule}]
    pitfalls:
      - platforms: [k3s]
        when: &usual-containerd >-
          (!has(spec.toolkit) || ((!has(spec.toolkit.enabled) || spec.toolkit.enabled)
          && (!has(spec.toolkit.env) || !spec.toolkit.env.exists(e, e.name == 'CONTAINERD_SOCKET'))))
          && !(has(spec.cdi) && has(spec.cdi.nriPluginEnabled) && spec.cdi.nriPluginEnabled)
        path: spec.toolkit
        message: has the toolkit configure containerd at its usual paths, but k3s keeps it elsewhere
        help: >-
          set `CONTAINERD_SOCKET` to `/run/k3s/containerd/containerd.sock` in `toolkit.env`, and `CONTAINERD_CONFIG` to
          `/var/lib/rancher/k3s/agent/etc/containerd/config.toml`
      - anyNode: status.nodeInfo.kubeletVersion.contains('+rke2')
        when: *usual-containerd
        path: spec.toolkit
        message: has the toolkit configure containerd at its usual paths, but RKE2 keeps it elsewhere
        help: set `CONTAINERD_SOCKET` to `/run/k3s/containerd/containerd.sock` in `toolkit.env`
      - anyNode: status.nodeInfo.kubeletVersion.contains('+k0s')
        when: *usual-containerd
        path: spec.toolkit
        message: has the toolkit configure containerd at its usual paths, but k0s keeps it elsewhere
        help: >-
          set `CONTAINERD_SOCKET` to `/run/k0s/containerd.sock` in `toolkit.env`, and `CONTAINERD_CONFIG` to
          `/etc/k0s/containerd.d/nvidia.toml`
      - anyNode: "'microk8s.io/cluster' in metadata.labels"
        when: *usual-containerd
        path: spec.toolkit
        message: has the toolkit configure containerd at its usual paths, but MicroK8s keeps it elsewhere
        help: >-
          set `CONTAINERD_SOCKET` to `/var/snap/microk8s/common/run/containerd.sock` in `toolkit.env`, `CONTAINERD_CONFIG` to
          `/var/snap/microk8s/current/args/containerd-template.toml`, and `RUNTIME_CONFIG_SOURCE` to
          `file=/var/snap/microk8s/current/args/containerd.toml`
      - nodeLabel: cloud.google.com/gke-os-distribution=cos
        when: "!has(spec.driver) || !has(spec.driver.enabled) || spec.driver.enabled"
        path: spec.driver.enabled
        message: installs a driver, but there is no driver image for the Container-Optimized OS of the GPU nodes
        help: set `driver.enabled=false` and use GKE's driver installer, or use Ubuntu nodes
      - when: spec.driver.rdma.enabled && !(has(spec.driver.rdma.useHostMofed) && spec.driver.rdma.useHostMofed)
        unlessPresent: NicClusterPolicy.mellanox.com
        path: spec.driver.rdma.enabled
        message: enables RDMA, whose driver waits for the OFED driver, and no NicClusterPolicy installs that
        help: add the network operator and a NicClusterPolicy, or set `driver.rdma.useHostMofed=true`
      # From v26.7 it is on by default, and the operator leaves it out if the CRD is absent.
      - when: >-
          spec.dcgmExporter.serviceMonitor.enabled
          && !(has(spec.validator) && has(spec.validator.version) && spec.validator.version.matches('^v(26[.]([7-9]|1[0-9])|2[7-9]|[3-9][0-9])'))
        unlessServed: ServiceMonitor.monitoring.coreos.com
        path: spec.dcgmExporter.serviceMonitor.enabled
        message: asks for a ServiceMonitor, and nothing provides that CRD
        help: add the Prometheus operator's CRDs, or set `dcgmExporter.serviceMonitor.enabled=false`
  NicClusterPolicy.mellanox.com:
    operandPods:
      privileged: >-
        has(spec.ofedDriver) || has(spec.rdmaSharedDevicePlugin) || has(spec.sriovDevicePlugin)
        || has(spec.secondaryNetwork) || has(spec.nvIpam)
      tolerations: spec.tolerations
      alwaysTolerates: [{key: nvidia.com/gpu, operator: Exists, effect: NoSchedule}]
  Prometheus.monitoring.coreos.com: &stores
    claims: [spec.storage.volumeClaimTemplate.spec]
  PrometheusAgent.monitoring.coreos.com: *stores
  Alertmanager.monitoring.coreos.com: *stores
  ThanosRuler.monitoring.coreos.com: *stores

singletons:
  Node Feature Discovery (NFD):
    program: {images: [node-feature-discovery]}
    kinds: [{kind: NodeFeatureDiscovery.nfd.openshift.io}, {kind: NodeFeatureDiscovery.nfd.kubernetes.io}]
    help: keep one, and set `nfd.enabled=false` in the charts of the GPU and network operators
  NVIDIA's device plugin:
    program: {images: [k8s-device-plugin, nvidia-gpu-device-plugin]}
    unlessRuns: [mps-control-daemon, gpu-feature-discovery]
    kinds:
      - kind: ClusterPolicy.nvidia.com
        when: "!has(spec.devicePlugin) || !has(spec.devicePlugin.enabled) || spec.devicePlugin.enabled"
    help: >-
      keep one: set `devicePlugin.enabled=false`, or on GKE give the nodes the label
      `gke-no-default-nvidia-gpu-device-plugin=true`
  the GPU operator's ClusterPolicy:
    kinds: [{kind: ClusterPolicy.nvidia.com}]
    fails: true
    help: keep one ClusterPolicy, under the name that it has already
  the NVIDIADriver of a node:
    kinds: [{kind: NVIDIADriver.nvidia.com, when: "!has(spec.default) || !spec.default"}]
    help: give them node selectors that don't overlap

# Labels, resources and taints by which a node is known to have a GPU.
gpuMarks:
  - nvidia.com/gpu
  - nvidia.com/gpu.present
  - nvidia.com/gpu.product
  - amd.com/gpu
  - feature.node.kubernetes.io/pci-*10de.present
  - cloud.google.com/gke-accelerator
  - kubernetes.azure.com/accelerator
  - k8s.amazonaws.com/accelerator
  - karpenter.k8s.aws/instance-gpu-name

# The node labels that answer each key of a stack's `requires`.
nodeFacts:
  os: [feature.node.kubernetes.io/system-os_release.ID, node.openshift.io/os_id, cloud.google.com/gke-os-distribution]
  osVersion: [feature.node.kubernetes.io/system-os_release.VERSION_ID]
  gpuModel: [nvidia.com/gpu.product, cloud.google.com/gke-accelerator, k8s.amazonaws.com/accelerator, karpenter.k8s.aws/instance-gpu-name]
  gpuCount: [nvidia.com/gpu.count, karpenter.k8s.aws/instance-gpu-count]

# Taints that a node loses once it, or something on it, is ready.
passingTaints:
  - node.kubernetes.io/not-ready
  - node.kubernetes.io/unreachable
  - node.kubernetes.io/network-unavailable
  - node.kubernetes.io/*-pressure
  - node.cloudprovider.kubernetes.io/uninitialized
  - "*/agent-not-ready"
  - karpenter.sh/unregistered
  - startup-taint.*
  - ignore-taint.*
  - readiness.k8s.io/*
  - skyhook.nvidia.com*
  - nodewright.nvidia.com*

# Kinds whose objects have an operator give nodes the labels, taints or resources that they name.
nodeRuleKinds:
  - NodeFeatureRule.nfd.k8s-sigs.io
  - Skyhook.skyhook.nvidia.com
  - NodeWright.nodewright.nvidia.com
  - NicClusterPolicy.mellanox.com
  - SriovNetworkNodePolicy.sriovnetwork.openshift.io
  - MachineSet.machine.openshift.io

autoscalers:
  program:
    images: [cluster-autoscaler, karpenter/controller]
    groups: [karpenter.sh, auto.gke.io]
  nodeMarks: [karpenter.sh/*, cluster-autoscaler.kubernetes.io/*]
  statusConfigMap: cluster-autoscaler-status
  statusNamespaces: [kube-system, openshift-machine-api]

# Labels that hand a workload to a queue, which may give it a node selector and tolerations.
queueLabels: [kueue.x-k8s.io/queue-name]

# Mutating webhooks that change nothing of a built-in object that the checks look at.
inertWebhooks: [m*.kb.io, "*.jobset.x-k8s.io", "*.amazonaws.com", "*.azure-workload-identity.io"]

# By kind, the API groups of operators that create such objects in other namespaces than their own.
suppliers:
  Secret: [external-secrets.io, secrets-store.csi.x-k8s.io, secrets.hashicorp.com, trust.cert-manager.io, kyverno.io]
  ConfigMap: [trust.cert-manager.io, kyverno.io]

# Annotations that ask an operator to copy an object to other namespaces.
copyMarks: [reflector.v1.k8s.emberstack.com/*, replicator.v1.mittwald.de/*]

# Provisioners that work only with this CSIDriver, which a cluster may lack.
csiDrivers:
  kubernetes.io/aws-ebs: ebs.csi.aws.com
  ebs.csi.aws.com: ebs.csi.aws.com
  efs.csi.aws.com: efs.csi.aws.com
  fsx.csi.aws.com: fsx.csi.aws.com

# Labels whose value changes with each release.
versionLabels: [helm.sh/chart, chart, app.kubernetes.io/version]
