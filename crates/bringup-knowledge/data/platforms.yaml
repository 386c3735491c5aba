# docs/knowledge.md describes this format.
platforms:
  generic: {}
  gke:
    versionMarks: [-gke.]
    nodeLabels: [cloud.google.com/gke-nodepool]
    criticalPodsNeedQuota: true
    namespacesWithCriticalQuota: [kube-system]
  eks:
    versionMarks: [-eks-]
    nodeLabels: [eks.amazonaws.com/nodegroup]
  aks:
    nodeLabels: [kubernetes.azure.com/cluster]
  k3s:
    versionMarks: [+k3s]
  openshift:
    nodeLabels: [node.openshift.io/os_id]
    apiGroups: [security.openshift.io]
    scc:
      default:
        allowPrivilegeEscalation: false
        allowedCapabilities: [NET_BIND_SERVICE]
        runAsUser: {type: MustRunAsRange}
        fsGroup: {type: MustRunAs}
        seLinuxContext: {type: MustRunAs}
        volumes: [configMap, csi, downwardAPI, emptyDir, ephemeral, image, persistentVolumeClaim, projected, secret]
      stock: [nonroot-v2, hostnetwork-v2, anyuid, hostmount-anyuid, hostaccess, privileged]
      exemptNamespaces: [default, kube-system, kube-public, openshift, openshift-infra, openshift-node]

# The API server's admission stalls or refuses namespaced requests until these are served.
admissionCrds:
  - clusterresourcequotas.quota.openshift.io
  - rolebindingrestrictions.authorization.openshift.io
  - securitycontextconstraints.security.openshift.io
  - rangeallocations.security.internal.openshift.io
admissionCrdAnnotations: [release.openshift.io/bootstrap-required]
admissionStalls:
  clusterresourcequotas.quota.openshift.io: ["*"]
  rolebindingrestrictions.authorization.openshift.io: [RoleBinding.rbac.authorization.k8s.io]
  securitycontextconstraints.security.openshift.io: [Pod]

# As OpenShift and upstream OLM set them up.
globalCatalogNamespaces: [openshift-marketplace, olm]
namespacesWithOperatorGroup: [openshift-operators, openshift-monitoring, openshift-operator-lifecycle-manager, operators, olm]

# Field managers that stand for a person. What they changed is drift, and is repaired.
manualManagers: [kubectl*, oc, k9s, Mozilla, node-fetch, headlamp, dashboard, before-first-apply, helm, bringup]

# Labels and annotations by which other deployers mark their objects.
ownerMarks:
  argocd.argoproj.io/tracking-id: Argo CD
  argocd.argoproj.io/instance: Argo CD
  kustomize.toolkit.fluxcd.io/name: Flux
  helm.toolkit.fluxcd.io/name: Flux
  kapp.k14s.io/app: kapp
  olm.managed: OLM
  addonmanager.kubernetes.io/mode: the platform's add-on manager

# Labels that only some GPU nodes have, so that a DaemonSet which asks for one is rightly idle on most clusters.
gpuFeatureLabels:
  - nvidia.com/gpu.deploy.*
  - nvidia.com/gpu.workload.config
  - nvidia.com/mig.*
  - nvidia.com/mps.capable
  - nvidia.com/cc.*
  - resource.nvidia.com/computeDomain

# Labels that say no more than that a node has a GPU.
gpuNodeLabels:
  - nvidia.com/gpu
  - nvidia.com/gpu.present
  - feature.node.kubernetes.io/pci-*10de.present
  - feature.node.kubernetes.io/cpu-model.vendor_id
  - cloud.google.com/gke-accelerator
