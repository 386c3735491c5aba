operators:
  node-feature-discovery:
    images: [node-feature-discovery]
    groups: [nfd.k8s-sigs.io]
    nodeLabels: [feature.node.kubernetes.io/*]
  nfd-operator:
    images: ["*nfd*operator", node-feature-discovery-operator]
    packages: [nfd, nfd-operator]
    groups: [nfd.openshift.io, nfd.kubernetes.io]

kinds:
  NodeFeatureRule.nfd.k8s-sigs.io:
    ready: {stored: true}
  NodeFeatureDiscovery.nfd.openshift.io: &nfd
    ready: {condition: Available}
    nodeLabels: [feature.node.kubernetes.io/*]
    images: [{path: spec.operand.image}]
  NodeFeatureDiscovery.nfd.kubernetes.io: *nfd

singletons:
  Node Feature Discovery (NFD):
    program: {images: [node-feature-discovery]}
    kinds: [{kind: NodeFeatureDiscovery.nfd.openshift.io}, {kind: NodeFeatureDiscovery.nfd.kubernetes.io}]
    help: keep one, and set `nfd.enabled=false` in the charts of the GPU and network operators

nodeRuleKinds: [NodeFeatureRule.nfd.k8s-sigs.io]

nodeFacts:
  os: [feature.node.kubernetes.io/system-os_release.ID]
  osVersion: [feature.node.kubernetes.io/system-os_release.VERSION_ID]
