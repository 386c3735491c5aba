# What each target's cluster has before anything is installed.

generic:
  storage: {class: standard, provisioner: bringup-sandbox, default: true}

gke:
  labels:
    cloud.google.com/gke-nodepool: default-pool
    cloud.google.com/gke-os-distribution: ubuntu
    cloud.google.com/gke-container-runtime: containerd
    node.kubernetes.io/instance-type: n2-standard-64
    topology.kubernetes.io/region: us-central1
    topology.kubernetes.io/zone: us-central1-a
  gpu_labels:
    cloud.google.com/gke-nodepool: gpu-pool
    cloud.google.com/gke-accelerator: nvidia-h100-80gb
    cloud.google.com/gke-gpu: "true"
    node.kubernetes.io/instance-type: a3-highgpu-8g
  os_label: cloud.google.com/gke-os-distribution
  node_info: {kubeletVersion: v1.34.3-gke.1000000, kernelVersion: 6.8.0-1036-gke}
  provider_id: gce://sandbox/us-central1-a/
  admission_plugins: [ExtendedResourceToleration]
  # A pod of these priority classes needs a quota that covers it, in its own namespace.
  admission_configuration:
    - name: ResourceQuota
      configuration:
        apiVersion: apiserver.config.k8s.io/v1
        kind: ResourceQuotaConfiguration
        limitedResources:
          - resource: pods
            matchScopes: &critical
              - {scopeName: PriorityClass, operator: In, values: [system-node-critical, system-cluster-critical]}
  storage: {class: standard-rwo, provisioner: pd.csi.storage.gke.io, default: true}
  objects:
    - apiVersion: v1
      kind: ResourceQuota
      metadata: {name: gcp-critical-pods, namespace: kube-system}
      spec: {hard: {pods: 1G}, scopeSelector: {matchExpressions: *critical}}

eks:
  labels:
    eks.amazonaws.com/nodegroup: default
    eks.amazonaws.com/capacityType: ON_DEMAND
    node.kubernetes.io/instance-type: m6i.16xlarge
    topology.kubernetes.io/region: us-east-1
    topology.kubernetes.io/zone: us-east-1a
  gpu_labels:
    eks.amazonaws.com/nodegroup: gpu
    node.kubernetes.io/instance-type: p5.48xlarge
  node_info: {kubeletVersion: v1.34.3-eks-0000000, kernelVersion: 6.8.0-1036-aws}
  provider_id: aws:///us-east-1a/
  admission_plugins: [ExtendedResourceToleration]
  # New clusters have had no default class since 1.30.
  storage: {class: gp2, provisioner: ebs.csi.aws.com, default: false}

aks:
  labels:
    agentpool: default
    kubernetes.azure.com/agentpool: default
    kubernetes.azure.com/cluster: sandbox
    kubernetes.azure.com/mode: system
    kubernetes.azure.com/os-sku: Ubuntu
    node.kubernetes.io/instance-type: Standard_D64s_v5
    topology.kubernetes.io/region: eastus
    topology.kubernetes.io/zone: eastus-1
  gpu_labels:
    agentpool: gpu
    kubernetes.azure.com/agentpool: gpu
    kubernetes.azure.com/accelerator: nvidia
    kubernetes.azure.com/mode: user
    node.kubernetes.io/instance-type: Standard_ND96isr_H100_v5
  node_info: {kernelVersion: 6.8.0-1036-azure}
  provider_id: azure:///subscriptions/sandbox/
  admission_plugins: [ExtendedResourceToleration]
  storage: {class: default, provisioner: disk.csi.azure.com, default: true}

k3s:
  labels:
    node.kubernetes.io/instance-type: k3s
  node_info: {kubeletVersion: v1.34.3+k3s1, containerRuntimeVersion: "containerd://2.1.5-k3s1"}
  provider_id: k3s://
  storage: {class: local-path, provisioner: rancher.io/local-path, default: true}

openshift:
  labels:
    node-role.kubernetes.io/worker: ""
    node.openshift.io/os_id: rhcos
  node_info:
    osImage: Red Hat Enterprise Linux CoreOS 9.6
    kernelVersion: 5.14.0-570.62.1.el9_6.x86_64
    containerRuntimeVersion: cri-o://1.34.1
  storage: {class: standard-csi, provisioner: bringup-sandbox, default: true}
  kinds:
    - {name: catalogsources.operators.coreos.com, kind: CatalogSource, version: v1alpha1, namespaced: true}
    - {name: subscriptions.operators.coreos.com, kind: Subscription, version: v1alpha1, namespaced: true}
    - {name: installplans.operators.coreos.com, kind: InstallPlan, version: v1alpha1, namespaced: true}
    - {name: clusterserviceversions.operators.coreos.com, kind: ClusterServiceVersion, version: v1alpha1, namespaced: true}
    - {name: operatorgroups.operators.coreos.com, kind: OperatorGroup, version: v1, namespaced: true}
    # An aggregated API in the real OLM.
    - {name: packagemanifests.packages.operators.coreos.com, kind: PackageManifest, version: v1, namespaced: true, no_status: true}
    - {name: securitycontextconstraints.security.openshift.io, kind: SecurityContextConstraints, version: v1, no_status: true}
  objects:
    - {apiVersion: v1, kind: Namespace, metadata: {name: openshift-marketplace}}
    - {apiVersion: v1, kind: Namespace, metadata: {name: openshift-operators}}
    - apiVersion: operators.coreos.com/v1
      kind: OperatorGroup
      metadata: {name: global-operators, namespace: openshift-operators}
      spec: {}
    - &catalog
      apiVersion: operators.coreos.com/v1alpha1
      kind: CatalogSource
      metadata: {name: certified-operators, namespace: openshift-marketplace}
      spec: {sourceType: grpc}
    - {<<: *catalog, metadata: {name: redhat-operators, namespace: openshift-marketplace}}
    - {<<: *catalog, metadata: {name: community-operators, namespace: openshift-marketplace}}
    - &restricted
      apiVersion: security.openshift.io/v1
      kind: SecurityContextConstraints
      metadata: {name: restricted-v2}
      allowPrivilegedContainer: false
      allowPrivilegeEscalation: false
      allowHostDirVolumePlugin: false
      allowHostIPC: false
      allowHostNetwork: false
      allowHostPID: false
      allowHostPorts: false
      allowedCapabilities: [NET_BIND_SERVICE]
      requiredDropCapabilities: [ALL]
      readOnlyRootFilesystem: false
      runAsUser: {type: MustRunAsRange}
      seLinuxContext: {type: MustRunAs}
      fsGroup: {type: MustRunAs}
      supplementalGroups: {type: RunAsAny}
      seccompProfiles: [runtime/default]
      volumes: [configMap, csi, downwardAPI, emptyDir, ephemeral, image, persistentVolumeClaim, projected, secret]
    - <<: *restricted
      metadata: {name: restricted-v3}
      userNamespaceLevel: RequirePodLevel
      runAsUser: {type: MustRunAsRange, uidRangeMin: 1000, uidRangeMax: 65534}
      fsGroup: &unprivileged {type: MustRunAs, ranges: [{min: 1000, max: 65534}]}
      supplementalGroups: *unprivileged
    - <<: *restricted
      metadata: {name: nonroot-v2}
      runAsUser: {type: MustRunAsNonRoot}
      fsGroup: {type: RunAsAny}
    - <<: *restricted
      metadata: {name: anyuid}
      allowPrivilegeEscalation: true
      allowedCapabilities: []
      requiredDropCapabilities: [MKNOD]
      runAsUser: {type: RunAsAny}
      fsGroup: {type: RunAsAny}
      seccompProfiles: []
    - <<: *restricted
      metadata: {name: privileged}
      allowPrivilegedContainer: true
      allowPrivilegeEscalation: true
      allowHostDirVolumePlugin: true
      allowHostIPC: true
      allowHostNetwork: true
      allowHostPID: true
      allowHostPorts: true
      allowedCapabilities: ["*"]
      requiredDropCapabilities: []
      runAsUser: {type: RunAsAny}
      seLinuxContext: {type: RunAsAny}
      fsGroup: {type: RunAsAny}
      seccompProfiles: ["*"]
      volumes: ["*"]
    - &for-everyone
      apiVersion: rbac.authorization.k8s.io/v1
      kind: ClusterRoleBinding
      metadata: {name: "system:openshift:scc:restricted-v2"}
      roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: "system:openshift:scc:restricted-v2"}
      subjects: [{apiGroup: rbac.authorization.k8s.io, kind: Group, name: "system:authenticated"}]
    - <<: *for-everyone
      metadata: {name: "system:openshift:scc:restricted-v3"}
      roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: "system:openshift:scc:restricted-v3"}
