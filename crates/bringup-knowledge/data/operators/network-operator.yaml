operators:
  network-operator:
    images: [network-operator]
    packages: [nvidia-network-operator]
    groups: [mellanox.com]

kinds:
  NicClusterPolicy.mellanox.com:
    # The operator ignores one that isn't named `nic-cluster-policy`.
    ready: &policy
      failed: status.state == 'ignore'
      current: status.state == 'ready'
      troubled: status.state == 'error' || status.appliedStates.exists(s, s.state == 'error')
      daemonSets:
        needNodes: true
        busyNodes:
          - matchExpressions:
              - {key: &upgrade-state nvidia.com/ofed-driver-upgrade-state, operator: Exists}
              - {key: *upgrade-state, operator: NotIn, values: [upgrade-done, ""]}
              - {key: nvidia.com/ofed-driver-upgrade.skip, operator: NotIn, values: ["true"]}
    operandPriorityClass: {name: system-node-critical}
    nodeResources: [rdma/*, nvidia.com/hostdev*]
    needsNodeLabels: [feature.node.kubernetes.io/pci-15b3.present]
    operandPods:
      privileged: >-
        has(spec.ofedDriver) || has(spec.rdmaSharedDevicePlugin) || has(spec.sriovDevicePlugin)
        || has(spec.secondaryNetwork) || has(spec.nvIpam)
      tolerations: &tolerations spec.tolerations
      alwaysTolerates: [{key: nvidia.com/gpu, operator: Exists, effect: NoSchedule}]
    scheduling: {nodes: gpu, tolerations: *tolerations}
    images:
      - path: spec.ofedDriver
        parts: &parts {repository: repository, name: image, version: version}
        note: the operator adds the nodes' operating system and architecture to this tag
      - {path: spec.*, parts: *parts}
      - {path: spec.*.*, parts: *parts}
  NicNodePolicy.mellanox.com:
    ready: *policy
  MacvlanNetwork.mellanox.com: &network
    ready: {current: status.state == 'ready'}
  HostDeviceNetwork.mellanox.com: *network
  IPoIBNetwork.mellanox.com: *network

nodeRuleKinds: [NicClusterPolicy.mellanox.com]
