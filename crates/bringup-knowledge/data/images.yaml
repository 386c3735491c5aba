# Where custom resources name images outside a list of containers. docs/plan.md describes this format.
kinds:
  ClusterPolicy.nvidia.com:
    images:
      - &driver
        path: spec.driver
        parts: &parts {repository: repository, name: image, version: version}
        note: the operator adds the nodes' operating system to this tag, such as `-ubuntu22.04`
      - {<<: *driver, path: spec.gds}
      - {<<: *driver, path: spec.gdrcopy}
      - {<<: *driver, path: spec.vgpuManager}
      - {path: spec.*, parts: *parts}
      - {path: spec.*.*, parts: *parts}
  NVIDIADriver.nvidia.com:
    images:
      - {<<: *driver, path: spec}
      - {<<: *driver, path: spec.gds}
      - {<<: *driver, path: spec.gdrcopy}
      - {path: spec.*, parts: *parts}
  NicClusterPolicy.mellanox.com:
    images:
      - path: spec.ofedDriver
        parts: *parts
        note: the operator adds the nodes' operating system and architecture to this tag
      - {path: spec.*, parts: *parts}
      - {path: spec.*.*, parts: *parts}
  NodeFeatureDiscovery.nfd.openshift.io: &nfd
    images: [{path: spec.operand.image}]
  NodeFeatureDiscovery.nfd.kubernetes.io: *nfd

  Prometheus.monitoring.coreos.com:
    images: [{path: spec.image}, {path: spec.thanos.image}]
  PrometheusAgent.monitoring.coreos.com: &plain
    images: [{path: spec.image}]
  Alertmanager.monitoring.coreos.com: *plain
  ThanosRuler.monitoring.coreos.com: *plain
  CatalogSource.operators.coreos.com: *plain
