platforms:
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
  Service:
    produces:
      - {kind: Secret, path: "metadata.annotations[service.beta.openshift.io/serving-cert-secret-name]"}
      - {kind: Secret, path: "metadata.annotations[service.alpha.openshift.io/serving-cert-secret-name]"}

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

nodeFacts:
  os: [node.openshift.io/os_id]

nodeRuleKinds: [MachineSet.machine.openshift.io]

autoscalers:
  statusNamespaces: [openshift-machine-api]
