operators:
  gpu-operator:
    images: [gpu-operator]
    packages: [gpu-operator-certified]
    groups: [nvidia.com]

kinds:
  ClusterPolicy.nvidia.com:
    ready:
      # The state is written before the conditions, which old releases don't have.
      current: >-
        status.state == 'ready'
        && (!has(status.conditions) || status.conditions.exists(c, c.type == 'Ready' && c.status == 'True'))
      # The operator calls itself ready when it finds no GPU node.
      idle: status.conditions.exists(c, c.reason in ['NoGPUNodes', 'NFDLabelsMissing'] && c.status == 'True')
      failed: status.state == 'ignored'
      troubled: &reconcile-failed >-
        status.conditions.exists(c, c.type == 'Error' && c.status == 'True' && c.reason in ['ReconcileFailed', 'ConflictingNodeSelector'])
      daemonSets:
        busyNodes: &busy-nodes
          - matchExpressions:
              - {key: &upgrade-state nvidia.com/gpu-driver-upgrade-state, operator: Exists}
              - {key: *upgrade-state, operator: NotIn, values: [upgrade-done, ""]}
              - {key: nvidia.com/gpu-driver-upgrade.skip, operator: NotIn, values: ["true"]}
          # The driver's pod takes the other operands off its node while it starts.
          - matchLabels: {nvidia.com/gpu.deploy.operator-validator: paused-for-driver-upgrade}
          - matchLabels: {nvidia.com/gpu.deploy.device-plugin: paused-for-driver-upgrade}
        manual: "!has(spec.driver.upgradePolicy) || !has(spec.driver.upgradePolicy.autoUpgrade) || !spec.driver.upgradePolicy.autoUpgrade"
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
    operandPods:
      # With `psa.enabled` the operator labels its namespace itself.
      privileged: "!has(spec.psa) || !has(spec.psa.enabled) || !spec.psa.enabled"
      tolerations: &tolerations spec.daemonsets.tolerations
      # A list there replaces the operands' own.
      defaultTolerations: &own-tolerations [{key: nvidia.com/gpu, operator: Exists, effect: NoSchedule}]
    scheduling: {nodes: gpu, tolerations: *tolerations, implied: *own-tolerations}
    images:
      - &driver-image
        path: spec.driver
        parts: &parts {repository: repository, name: image, version: version}
        note: the operator adds the nodes' operating system to this tag, such as `-ubuntu22.04`
        # Newer releases take only the major version of Red Hat's kin. OpenShift's tags are of another form.
        suffixes:
          - >-
            os.contains('coreos') ? '' : (has(field.usePrecompiled) && field.usePrecompiled ? '-' + kernel : '')
            + '-' + (os.startsWith('red hat') ? 'rhel' : os.split(' ')[0]) + osVersion
          - >-
            os.contains('coreos') || !os.matches('^(red hat|rhel|rocky|ol)( |$)') ? ''
            : (has(field.usePrecompiled) && field.usePrecompiled ? '-' + kernel : '')
            + '-' + (os.startsWith('red hat') ? 'rhel' : os.split(' ')[0]) + osVersion.split('.')[0]
      - {<<: *driver-image, path: spec.gds}
      - {<<: *driver-image, path: spec.gdrcopy}
      - {<<: *driver-image, path: spec.vgpuManager}
      - {path: spec.*, parts: *parts}
      - {path: spec.*.*, parts: *parts}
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
      # The label switches off GKE's whole DaemonSet, whose init container is what installs the driver.
      - nodeLabel: gke-no-default-nvidia-gpu-device-plugin=true
        anyNode: >-
          metadata.labels['cloud.google.com/gke-os-distribution'] == 'cos'
          && 'gke-no-default-nvidia-gpu-device-plugin' in metadata.labels
        when: spec.driver.enabled == false
        unlessPresent: DaemonSet.apps/*nvidia-driver-installer*
        path: spec.driver.enabled
        message: installs no driver, and GKE installs none on nodes that switch its device plugin off
        help: add Google's driver installer, as `bringup init --target gke` does, and create the pools with `gpu-driver-version=disabled`
      - when: spec.driver.rdma.enabled && !(has(spec.driver.rdma.useHostMofed) && spec.driver.rdma.useHostMofed)
        unlessPresent: NicClusterPolicy.mellanox.com
        path: spec.driver.rdma.enabled
        message: enables RDMA, whose driver waits for the OFED driver, and no NicClusterPolicy installs that
        help: add the network operator and a NicClusterPolicy, or set `driver.rdma.useHostMofed=true`
      # From v26.7 it is on by default, and the operator leaves it out if the CRD is absent. Under OLM no version shows.
      - when: >-
          spec.dcgmExporter.serviceMonitor.enabled
          && has(spec.validator) && has(spec.validator.version) && !(spec.validator.version.matches('^v(26[.]([7-9]|1[0-9])|2[7-9]|[3-9][0-9])'))
        unlessServed: ServiceMonitor.monitoring.coreos.com
        path: spec.dcgmExporter.serviceMonitor.enabled
        message: asks for a ServiceMonitor, and nothing provides that CRD
        help: add the Prometheus operator's CRDs, or set `dcgmExporter.serviceMonitor.enabled=false`
    # From NVIDIA's pages on platform support and troubleshooting, and the release notes of CUDA and of the driver.
    compatibility:
      asOf: &as-of "2026-08"
      facts:
        operator: {path: spec.validator.version}
        cdi: {path: spec.cdi.enabled}
        driver: {path: spec.driver.version, unless: &elsewhere spec.driver.enabled == false || spec.driver.useNvidiaDriverCRD == true}
        driverRepository: {path: spec.driver.repository, unless: *elsewhere}
        kernelModule: {path: spec.driver.kernelModuleType, unless: *elsewhere}
        gds: {path: spec.gds.enabled}
      rules:
        - {when: {operator: "24.9"}, needs: {kubernetes: ">= 1.24, <= 1.31", containerd: ">= 1.4, <= 1.7"}}
        - {when: {operator: "25.3"}, needs: {kubernetes: ">= 1.29, <= 1.33", containerd: ">= 1.6, <= 2.1"}}
        - {when: {operator: "25.10"}, needs: {kubernetes: ">= 1.30, <= 1.34", containerd: ">= 1.7, <= 2.1"}}
        - {when: {operator: "26.3"}, needs: {kubernetes: ">= 1.32, <= 1.36", containerd: ">= 1.7, <= 2.2"}}
        - {when: {operator: "26.7"}, needs: {kubernetes: ">= 1.33, <= 1.36", containerd: ">= 1.7, <= 2.3"}}
        - when: {cdi: "true", operator: "24.9 || 25.3"}
          needs: {containerd: ">= 1.7"}
          because: CDI came with containerd 1.7, so upgrade it or set `cdi.enabled=false`
        - when: {driver: "> 0"}
          uniform: [osVersion]
          because: a ClusterPolicy has one driver image for all nodes, so use an NVIDIADriver for each system
        - &driver-image-exists
          when: {driverRepository: nvcr.io/nvidia}
          needs: {os: "!= amzn, != amazon linux, != bottlerocket, != debian, != talos"}
          because: NVIDIA has no driver image for this system, so install the driver on the nodes and set `driver.enabled=false`
        - &old-gpus
          when: {gpuModel: v100 || v100s || p100 || p40 || p4 || m60 || m40}
          needs: {driver: "<= 580", kernelModule: "!= open"}
          because: Maxwell, Pascal and Volta need the proprietary module, of the branch 580 at the latest
        - &open-module
          when: {gpuModel: b200 || b300 || gb200 || gb300 || gh200 || blackwell || rtx pro 6000}
          needs: {kernelModule: "!= proprietary"}
          because: Blackwell and GH200 work only with the open kernel module
        - &b200 {when: {gpuModel: b200}, needs: {driver: ">= 570.133.20"}}
        - &rtx-pro {when: {gpuModel: rtx pro 6000}, needs: {driver: ">= 575.57.08"}}
        - &kernel {when: {driver: ">= 580, <= 595"}, needs: {kernel: ">= 4.15"}}
        - &storage
          when: {gds: "true"}
          needs: {kernelModule: "!= proprietary"}
          because: GPUDirect Storage works only with the open kernel module
    # The driver's DaemonSet is `OnDelete`, so only the operator's upgrade controller replaces its pods. Before 26.7
    # that evicts the GPU workloads for any change to the pod template. From 26.7 on it does so only if the digest of the
    # driver's configuration changes (`DriverInstallState` in its source), and otherwise restarts the pod in place.
    disrupts:
      changes:
        # These take the driver's pods off the nodes, or give their DaemonSet another name.
        - what: the driver
          unless: &no-driver spec.driver.enabled == false
          fields: [spec.driver.enabled, spec.driver.useNvidiaDriverCRD, spec.sandboxWorkloads.enabled]
        - what: the driver's DaemonSet
          unless: spec.driver.enabled == false || spec.driver.useNvidiaDriverCRD == true
          fields: [spec.driver.usePrecompiled, spec.operator.use_ocp_driver_toolkit]
        - what: the nodes' kind of workload
          unless: "!has(spec.sandboxWorkloads) || !has(spec.sandboxWorkloads.enabled) || !spec.sandboxWorkloads.enabled"
          fields: [spec.sandboxWorkloads.defaultWorkload]
        # Turning `autoUpgrade` on lets loose the changes that were made while it was off.
        - what: the driver
          when: &upgrades >-
            !(has(spec.driver.enabled) && !spec.driver.enabled)
            && !(has(spec.driver.useNvidiaDriverCRD) && spec.driver.useNvidiaDriverCRD)
            && !(has(spec.driver.upgradePolicy) && has(spec.driver.upgradePolicy.autoUpgrade) && !spec.driver.upgradePolicy.autoUpgrade)
            && !(has(spec.sandboxWorkloads) && has(spec.sandboxWorkloads.enabled) && spec.sandboxWorkloads.enabled)
          operatorUpgrade: true
          fields:
            [spec.driver.version, spec.driver.image, spec.driver.repository, spec.driver.kernelModuleType,
             spec.driver.useOpenKernelModules, spec.driver.kernelModuleConfig, spec.driver.licensingConfig,
             spec.driver.repoConfig, spec.driver.certConfig, spec.driver.virtualTopology, spec.driver.env,
             spec.driver.secretEnv, spec.driver.args, spec.driver.rdma, spec.driver.manager.repository,
             spec.driver.manager.image, spec.driver.manager.version, spec.driver.manager.env,
             spec.driver.upgradePolicy.autoUpgrade]
        # The pods of each NVIDIADriver mount it too.
        - what: the host's root
          when: *upgrades
          fields: [spec.hostPaths.rootFS]
        - what: the host's root
          unless: *no-driver
          when: has(spec.driver) && has(spec.driver.useNvidiaDriverCRD) && spec.driver.useNvidiaDriverCRD
          fields: [spec.hostPaths.rootFS]
        - what: GPUDirect Storage
          when: *upgrades
          unless: &no-gds "!has(spec.gds) || !has(spec.gds.enabled) || !spec.gds.enabled"
          fields: &gds [spec.gds.enabled, spec.gds.repository, spec.gds.image, spec.gds.version, spec.gds.env]
        - what: GDRCopy
          when: *upgrades
          unless: &no-gdrcopy "!has(spec.gdrcopy) || !has(spec.gdrcopy.enabled) || !spec.gdrcopy.enabled"
          fields: &gdrcopy
            [spec.gdrcopy.enabled, spec.gdrcopy.repository, spec.gdrcopy.image, spec.gdrcopy.version, spec.gdrcopy.env]
        # The chart puts its own version into `daemonsets.labels`.
        - &pod
          what: the driver's pod
          operatorBefore: "26.7"
          when: *upgrades
          fields:
            [spec.daemonsets.labels, spec.daemonsets.annotations, spec.daemonsets.tolerations,
             spec.daemonsets.priorityClassName, spec.daemonsets.podSecurityContext, spec.hostPaths.driverInstallDir,
             spec.driver.startupProbe, spec.driver.livenessProbe, spec.driver.readinessProbe,
             spec.driver.imagePullPolicy, spec.driver.imagePullSecrets, spec.driver.resources, spec.driver.hostNetwork,
             spec.driver.manager.imagePullPolicy, spec.driver.manager.imagePullSecrets]
        - {<<: *pod, unless: *no-gds, fields: &gds-pod [spec.gds.imagePullPolicy, spec.gds.imagePullSecrets]}
        - {<<: *pod, unless: *no-gdrcopy, fields: &gdrcopy-pod [spec.gdrcopy.imagePullPolicy, spec.gdrcopy.imagePullSecrets]}
        # Tolerations are outside the digest, but they decide which nodes gain or lose a driver.
        - &placement
          what: the choice of nodes for the driver
          effect: replaces the driver's pods
          operatorFrom: "26.7"
          when: *upgrades
          fields: [spec.daemonsets.tolerations]
        - what: the MIG layout
          fields: [spec.mig.strategy, spec.migManager.config]

  NVIDIADriver.nvidia.com:
    ready:
      current: &reconciled >-
        status.state == 'ready'
        && (!has(status.conditions) || status.conditions.exists(c, c.type == 'Ready' && c.status == 'True'))
      troubled: *reconcile-failed
      daemonSets: {busyNodes: *busy-nodes, nodeSelector: spec.nodeSelector, manual: spec.upgradePolicy.autoUpgrade == false}
    operandPriorityClass: {path: spec.priorityClassName, name: system-node-critical}
    scheduling: {nodes: gpu, tolerations: spec.tolerations}
    compatibility:
      asOf: *as-of
      nodeSelector: spec.nodeSelector
      facts:
        driver: {path: spec.version}
        driverRepository: {path: spec.repository}
        kernelModule: {path: spec.kernelModuleType}
        gds: {path: spec.gds.enabled}
      rules: [*driver-image-exists, *old-gpus, *open-module, *b200, *rtx-pro, *kernel, *storage]
    images:
      - {<<: *driver-image, path: spec}
      - {<<: *driver-image, path: spec.gds}
      - {<<: *driver-image, path: spec.gdrcopy}
      - {path: spec.*, parts: *parts}
    disrupts:
      nodeSelector: spec.nodeSelector
      changes:
        - what: the driver's DaemonSet
          fields: [spec.nodeSelector, spec.default, spec.driverType, spec.usePrecompiled]
        - what: the driver
          when: &own-upgrades spec.upgradePolicy.autoUpgrade
          operatorUpgrade: true
          fields:
            [spec.version, spec.image, spec.repository, spec.kernelModuleType, spec.useOpenKernelModules,
             spec.kernelModuleConfig, spec.licensingConfig, spec.repoConfig, spec.certConfig,
             spec.virtualTopologyConfig, spec.env, spec.secretEnv, spec.args, spec.rdma, spec.manager.repository,
             spec.manager.image, spec.manager.version, spec.manager.env, spec.upgradePolicy.autoUpgrade]
        - {what: GPUDirect Storage, when: *own-upgrades, unless: *no-gds, fields: *gds}
        - {what: GDRCopy, when: *own-upgrades, unless: *no-gdrcopy, fields: *gdrcopy}
        - <<: *pod
          when: *own-upgrades
          fields:
            [spec.labels, spec.annotations, spec.tolerations, spec.nodeAffinity, spec.priorityClassName,
             spec.podSecurityContext, spec.startupProbe, spec.livenessProbe, spec.readinessProbe, spec.imagePullPolicy,
             spec.imagePullSecrets, spec.resources, spec.hostNetwork, spec.manager.imagePullPolicy,
             spec.manager.imagePullSecrets]
        - {<<: *pod, when: *own-upgrades, unless: *no-gds, fields: *gds-pod}
        - {<<: *pod, when: *own-upgrades, unless: *no-gdrcopy, fields: *gdrcopy-pod}
        - {<<: *placement, when: *own-upgrades, fields: [spec.tolerations]}

  GPUCluster.nvidia.com:
    ready:
      current: *reconciled
      troubled: *reconcile-failed
      daemonSets: {busyNodes: *busy-nodes}
    operandPriorityClass: {path: spec.daemonsets.priorityClassName, name: system-node-critical}
    nodeLabels: [nvidia.com/*]
    needsNodeLabels: [feature.node.kubernetes.io/pci-10de.present]
    scheduling: {nodes: gpu, tolerations: *tolerations, implied: *own-tolerations}
    images: [{path: spec.*, parts: *parts}]

singletons:
  the GPU operator's ClusterPolicy:
    kinds: [{kind: ClusterPolicy.nvidia.com}]
    fails: true
    help: keep one ClusterPolicy, under the name that it has already
  the NVIDIADriver of a node:
    kinds: [{kind: NVIDIADriver.nvidia.com, when: "!has(spec.default) || !spec.default"}]
    help: give them node selectors that don't overlap

# A pod that uses its node may fail until these DaemonSets, in this order, are ready there.
nodeSetup:
  - [nvidia-driver-daemonset*, nvidia-gpu-driver-*, nvidia-driver-installer*]
  - [nvidia-container-toolkit-daemonset]

# Labels that only some GPU nodes have, so that a DaemonSet which asks for one is rightly idle on most clusters.
gpuFeatureLabels:
  - nvidia.com/gpu.deploy.*
  - nvidia.com/gpu.workload.config
  - nvidia.com/mig.*
  - nvidia.com/mps.capable
  - nvidia.com/cc.*
  - resource.nvidia.com/computeDomain
