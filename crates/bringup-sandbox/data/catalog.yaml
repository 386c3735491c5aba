# The packages that the simulated OLM knows. A channel lists its CSVs from the oldest to the newest.

- name: gpu-operator-certified
  source: certified-operators
  image: nvidia/gpu-operator
  install_modes: [OwnNamespace, SingleNamespace]
  channels:
    - {name: stable, csvs: [gpu-operator-certified.v25.3.4, gpu-operator-certified.v25.10.0]}
    - {name: v25.3, csvs: [gpu-operator-certified.v25.3.4]}
    - {name: v25.10, csvs: [gpu-operator-certified.v25.10.0]}
  owns:
    - {name: clusterpolicies.nvidia.com, kind: ClusterPolicy, version: v1}
    - {name: nvidiadrivers.nvidia.com, kind: NVIDIADriver, version: v1alpha1}

- name: nvidia-network-operator
  source: certified-operators
  image: nvidia/network-operator
  install_modes: [OwnNamespace, SingleNamespace]
  channels:
    - {name: stable, csvs: [nvidia-network-operator.v25.7.0]}
    - {name: v25.7, csvs: [nvidia-network-operator.v25.7.0]}
  owns:
    - {name: nicclusterpolicies.mellanox.com, kind: NicClusterPolicy, version: v1alpha1}
    - {name: hostdevicenetworks.mellanox.com, kind: HostDeviceNetwork, version: v1alpha1}
    - {name: ipoibnetworks.mellanox.com, kind: IPoIBNetwork, version: v1alpha1}
    - {name: macvlannetworks.mellanox.com, kind: MacvlanNetwork, version: v1alpha1}

- name: nfd
  source: redhat-operators
  image: openshift/cluster-nfd-operator
  install_modes: [OwnNamespace, SingleNamespace]
  channels:
    - {name: stable, csvs: [nfd.4.20.0]}
  owns:
    - {name: nodefeaturediscoveries.nfd.openshift.io, kind: NodeFeatureDiscovery, version: v1, namespaced: true}
    - {name: nodefeaturerules.nfd.openshift.io, kind: NodeFeatureRule, version: v1alpha1, namespaced: true, no_status: true}
