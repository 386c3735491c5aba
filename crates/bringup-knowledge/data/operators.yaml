# docs/knowledge.md describes this format.
operators:
  cert-manager:
    images: [cert-manager-controller]
    packages: [cert-manager, openshift-cert-manager-operator]
    groups: [cert-manager.io, acme.cert-manager.io]
  cert-manager-cainjector:
    images: [cert-manager-cainjector]
    injectsCa:
      cert-manager.io/inject-ca-from: Certificate.cert-manager.io
      cert-manager.io/inject-ca-from-secret: Secret
  external-secrets:
    images: [external-secrets]
    packages: [external-secrets-operator]
    groups: [external-secrets.io]
  sealed-secrets:
    images: [sealed-secrets-controller]
    groups: [bitnami.com]
  node-feature-discovery:
    images: [node-feature-discovery]
    groups: [nfd.k8s-sigs.io]
    nodeLabels: [feature.node.kubernetes.io/*]
  nfd-operator:
    images: ["*nfd*operator", node-feature-discovery-operator]
    packages: [nfd, nfd-operator]
    groups: [nfd.openshift.io, nfd.kubernetes.io]
  gpu-operator:
    images: [gpu-operator]
    packages: [gpu-operator-certified]
    groups: [nvidia.com]
  nvidia-device-plugin:
    images: [k8s-device-plugin]
    nodeLabels: [nvidia.com/*]
    nodeResources: [nvidia.com/gpu*, nvidia.com/mig-*]
  network-operator:
    images: [network-operator]
    packages: [nvidia-network-operator]
    groups: [mellanox.com]
  aws-efa-device-plugin:
    images: [aws-efa-k8s-device-plugin]
    nodeResources: [vpc.amazonaws.com/efa]
  prometheus-operator:
    images: [prometheus-operator]
    groups: [monitoring.coreos.com]
  kueue:
    images: [kueue]
    packages: [kueue-operator]
    groups: [kueue.x-k8s.io]
  tigera-operator:
    images: [tigera/operator]
    groups: [operator.tigera.io, crd.projectcalico.org]
    registersCrds: true

# A pod that uses its node may fail until these DaemonSets, in this order, are ready there.
nodeSetup:
  - [nvidia-driver-daemonset*, nvidia-gpu-driver-*, nvidia-driver-installer*]
  - [nvidia-container-toolkit-daemonset]

kinds:
  Service:
    produces:
      - {kind: Secret, path: "metadata.annotations[service.beta.openshift.io/serving-cert-secret-name]"}
      - {kind: Secret, path: "metadata.annotations[service.alpha.openshift.io/serving-cert-secret-name]"}

  Certificate.cert-manager.io:
    ready:
      condition: Ready
      # After a failed request, cert-manager waits an hour before it makes another.
      failed: >-
        status.conditions.exists(c, c.type == 'Issuing' && c.status == 'False' && c.observedGeneration == metadata.generation)
        && !status.conditions.exists(c, c.type == 'Ready' && c.status == 'True')
    operands: [CertificateRequest.cert-manager.io]
    produces: [{kind: Secret, path: spec.secretName}]
    refers:
      - kind: Issuer.cert-manager.io
        path: spec.issuerRef.name
        when: >-
          (!has(spec.issuerRef.kind) || spec.issuerRef.kind in ['', 'Issuer'])
          && (!has(spec.issuerRef.group) || spec.issuerRef.group in ['', 'cert-manager.io'])
      - kind: ClusterIssuer.cert-manager.io
        path: spec.issuerRef.name
        when: >-
          spec.issuerRef.kind == 'ClusterIssuer'
          && (!has(spec.issuerRef.group) || spec.issuerRef.group in ['', 'cert-manager.io'])
  CertificateRequest.cert-manager.io:
    ready: {condition: Ready}
    operands: [Order.acme.cert-manager.io]
  Order.acme.cert-manager.io:
    ready: &acme {current: status.state == 'valid'}
    operands: [Challenge.acme.cert-manager.io]
  Challenge.acme.cert-manager.io:
    ready: *acme
  Issuer.cert-manager.io: &issuer
    ready: {condition: Ready}
    refers: [{kind: Secret, path: spec.ca.secretName}]
  ClusterIssuer.cert-manager.io: *issuer
  Bundle.trust.cert-manager.io:
    ready: {condition: Synced}
    produces:
      - {kind: ConfigMap, path: metadata.name, when: has(spec.target.configMap)}
      - {kind: Secret, path: metadata.name, when: has(spec.target.secret)}

  ExternalSecret.external-secrets.io:
    ready: {condition: Ready}
    produces:
      - {kind: Secret, path: spec.target.name}
      - {kind: Secret, path: metadata.name, when: "!has(spec.target) || !has(spec.target.name)"}
    refers:
      - kind: SecretStore.external-secrets.io
        path: spec.secretStoreRef.name
        when: "!has(spec.secretStoreRef.kind) || spec.secretStoreRef.kind == 'SecretStore'"
      - kind: ClusterSecretStore.external-secrets.io
        path: spec.secretStoreRef.name
        when: spec.secretStoreRef.kind == 'ClusterSecretStore'
  SealedSecret.bitnami.com:
    ready: {condition: Synced}
    produces: [{kind: Secret, path: metadata.name}]

  NodeFeatureRule.nfd.k8s-sigs.io:
    ready: {stored: true}
  NodeFeatureDiscovery.nfd.openshift.io: &nfd
    ready: {condition: Available}
    nodeLabels: [feature.node.kubernetes.io/*]
  NodeFeatureDiscovery.nfd.kubernetes.io: *nfd

  ClusterPolicy.nvidia.com:
    ready:
      failed: status.state == 'ignored'
      # The state is written before the conditions, which old releases don't have.
      current: >-
        status.state == 'ready'
        && (!has(status.conditions) || status.conditions.exists(c, c.type == 'Ready' && c.status == 'True'))
      # The operator calls itself ready when it finds no GPU node.
      idle: status.conditions.exists(c, c.reason in ['NoGPUNodes', 'NFDLabelsMissing'] && c.status == 'True')
    singleton: true
    operandPriorityClass: {path: spec.daemonsets.priorityClassName, name: system-node-critical}
    nodeLabels: [nvidia.com/*]
    nodeResources: [nvidia.com/gpu*, nvidia.com/mig-*]
    needsNodeLabels: [feature.node.kubernetes.io/pci-10de.present]
    produces:
      - kind: RuntimeClass.node.k8s.io
        path: spec.operator.runtimeClass
        name: nvidia
        when: &without-nri "!(has(spec.cdi) && has(spec.cdi.nriPluginEnabled) && spec.cdi.nriPluginEnabled)"
      - {kind: RuntimeClass.node.k8s.io, name: nvidia-cdi, when: *without-nri}
      - {kind: RuntimeClass.node.k8s.io, name: nvidia-legacy, when: *without-nri}
    refers:
      - {kind: ConfigMap, path: spec.driver.kernelModuleConfig.name}
      - {kind: ConfigMap, path: spec.driver.repoConfig.configMapName}
      - {kind: ConfigMap, path: spec.driver.certConfig.name}
      - {kind: ConfigMap, path: spec.driver.licensingConfig.configMapName}
      - {kind: Secret, path: spec.driver.licensingConfig.secretName}
      - {kind: ConfigMap, path: spec.devicePlugin.config.name}
      - {kind: ConfigMap, path: spec.dcgmExporter.config.name}
    after:
      # The RDMA module is built against the OFED driver, unless the host brings its own.
      - kind: NicClusterPolicy.mellanox.com
        when: spec.driver.rdma.enabled && !(has(spec.driver.rdma.useHostMofed) && spec.driver.rdma.useHostMofed)
    disrupts:
      nodes: &gpu-nodes
        [nvidia.com/gpu, nvidia.com/gpu.present, nvidia.com/mig-*, feature.node.kubernetes.io/pci-*10de.present]
      changes:
        # Whatever changes the driver's pod makes the operator drain each node and load the driver again.
        - what: the driver
          unless: spec.driver.enabled == false
          fields:
            [spec.driver.enabled, spec.driver.useNvidiaDriverCRD, spec.driver.version, spec.driver.image,
             spec.driver.repository, spec.driver.kernelModuleType, spec.driver.useOpenKernelModules,
             spec.driver.usePrecompiled, spec.driver.kernelModuleConfig, spec.driver.licensingConfig,
             spec.driver.repoConfig, spec.driver.certConfig, spec.driver.virtualTopology, spec.driver.env,
             spec.driver.args, spec.driver.resources, spec.driver.manager, spec.driver.rdma, spec.gds, spec.gdrcopy]
        - what: the MIG layout
          fields: [spec.mig.strategy, spec.migManager.config]
  NVIDIADriver.nvidia.com:
    disrupts:
      nodes: *gpu-nodes
      nodeSelector: spec.nodeSelector
      changes:
        - what: the driver
          fields:
            [spec.version, spec.image, spec.repository, spec.kernelModuleType, spec.useOpenKernelModules,
             spec.usePrecompiled, spec.kernelModuleConfig, spec.licensingConfig, spec.repoConfig, spec.certConfig,
             spec.virtualTopology, spec.env, spec.args, spec.resources, spec.manager, spec.rdma, spec.gds,
             spec.gdrcopy, spec.nodeSelector]
    ready: {current: status.state == 'ready'}
    operandPriorityClass: {path: spec.priorityClassName, name: system-node-critical}

  NicClusterPolicy.mellanox.com:
    # The operator ignores one that isn't named `nic-cluster-policy`.
    ready: {failed: status.state == 'ignore', current: status.state == 'ready'}
    operandPriorityClass: {name: system-node-critical}
    nodeResources: [rdma/*, nvidia.com/hostdev*]
    needsNodeLabels: [feature.node.kubernetes.io/pci-15b3.present]
  MacvlanNetwork.mellanox.com: &network
    ready: {current: status.state == 'ready'}
  HostDeviceNetwork.mellanox.com: *network
  IPoIBNetwork.mellanox.com: *network

  Prometheus.monitoring.coreos.com: &monitoring-server
    ready:
      # It stays available on its old pods while a change is refused or rolled out.
      inProgress: >-
        status.conditions.exists(c, c.type == 'Reconciled' && c.status == 'False')
        || status.updatedReplicas < status.replicas
      condition: Available
    operandPriorityClass: {path: spec.priorityClassName}
    refers:
      - {kind: ServiceAccount, path: spec.serviceAccountName}
      - {kind: Secret, path: "spec.secrets[*]"}
      - {kind: ConfigMap, path: "spec.configMaps[*]"}
      - {kind: PriorityClass.scheduling.k8s.io, path: spec.priorityClassName}
      - {kind: StorageClass.storage.k8s.io, path: spec.storage.volumeClaimTemplate.spec.storageClassName}
  PrometheusAgent.monitoring.coreos.com: *monitoring-server
  Alertmanager.monitoring.coreos.com: *monitoring-server
  ThanosRuler.monitoring.coreos.com: *monitoring-server
  AlertmanagerConfig.monitoring.coreos.com: &configuration
    ready: {stored: true}
  PodMonitor.monitoring.coreos.com: *configuration
  Probe.monitoring.coreos.com: *configuration
  PrometheusRule.monitoring.coreos.com: *configuration
  ScrapeConfig.monitoring.coreos.com: *configuration
  ServiceMonitor.monitoring.coreos.com: *configuration

  ClusterQueue.kueue.x-k8s.io:
    ready:
      failed: status.conditions.exists(c, c.type == 'Active' && c.reason.contains('MultiKueue'))
      current: &active >-
        (has(spec.stopPolicy) && spec.stopPolicy != 'None')
        || status.conditions.exists(c, c.type == 'Active' && c.status == 'True')
    refers:
      - {kind: ResourceFlavor.kueue.x-k8s.io, path: "spec.resourceGroups[*].flavors[*].name"}
      - {kind: AdmissionCheck.kueue.x-k8s.io, path: "spec.admissionChecksStrategy.admissionChecks[*].name"}
  LocalQueue.kueue.x-k8s.io:
    ready: {current: *active}
    refers: [{kind: ClusterQueue.kueue.x-k8s.io, path: spec.clusterQueue}]
  ResourceFlavor.kueue.x-k8s.io:
    ready: {stored: true}
    refers: [{kind: Topology.kueue.x-k8s.io, path: spec.topologyName}]
  Cohort.kueue.x-k8s.io: *configuration
  Job.batch:
    refers: [{kind: LocalQueue.kueue.x-k8s.io, path: "metadata.labels[kueue.x-k8s.io/queue-name]", optional: true}]

  ClusterTrainingRuntime.trainer.kubeflow.org: *configuration
  TrainingRuntime.trainer.kubeflow.org: *configuration

  ConstraintTemplate.templates.gatekeeper.sh:
    ready: {current: status.created}
    registers: {group: constraints.gatekeeper.sh, kindPath: spec.crd.spec.names.kind}
