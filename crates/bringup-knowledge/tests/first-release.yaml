# Every key that a user's knowledge could have in the first release. Never take one out.
operators:
  widgets: &operator
    images: [widgets]
    packages: [widgets]
    groups: [example.com]
    registersCrds: true
    injectsCa: {example.com/ca: Secret}
    nodeLabels: [example.com/*]
    nodeResources: [example.com/widget]
kinds:
  Widget.example.com:
    ready: {stored: false, condition: Ready, inProgress: "false", failed: "false", current: "true", idle: "false"}
    produces: [&link {kind: Secret, path: spec.secret, name: fallback, when: "true", optional: true}]
    refers: [{kind: Secret, path: "spec.secrets[*]"}, {kind: Secret, path: spec.secrets.*}]
    after: [{kind: Gadget.example.com}]
    operands: [Gadget.example.com]
    singleton: true
    registers: {group: made.example.com, kindPath: spec.kind}
    operandPriorityClass: {path: spec.class, name: high}
    nodeLabels: [example.com/widget]
    nodeResources: [example.com/widget]
    needsNodeLabels: [example.com/card]
    operandPods: {privileged: "true", tolerations: spec.tolerations, alwaysTolerates: [{key: a}], defaultTolerations: [{key: b}]}
    claims: [spec.claim]
    pitfalls:
      - {when: "true", platforms: [own], nodeLabel: a=b, anyNode: "true", unlessPresent: A.b, unlessServed: A.b,
         path: spec, message: is odd, help: change it}
    images: [{path: spec.*, parts: {repository: registry, name: image, version: tag}, note: the tag varies}]
    disrupts:
      nodes: [example.com/card]
      nodeSelector: spec.nodeSelector
      changes: [{what: the firmware, fields: [spec.firmware], unless: "false"}]
platforms:
  own:
    versionMarks: [+own]
    nodeLabels: [example.com/pool]
    apiGroups: [example.com]
    criticalPodsNeedQuota: true
    namespacesWithCriticalQuota: [kube-system]
    toleratesExtendedResources: true
    lacksDefaultStorageClass: true
    apis: &apis
      - {apiVersion: example.com/v1, kinds: {Widget: widgets}, clusterKinds: {Gadget: gadgets}, added: "1.20",
         removed: "1.99", optIn: false, instead: nothing}
    provides: [RuntimeClass/own]
    scc: {default: {allowPrivilegeEscalation: false}, stock: [wide], exemptNamespaces: [default]}
admissionCrds: [widgets.example.com]
admissionCrdAnnotations: [example.com/first]
admissionStalls: {widgets.example.com: [Pod]}
globalCatalogNamespaces: [catalogs]
namespacesWithOperatorGroup: [operators]
manualManagers: [console]
ownerMarks: {example.com/owner: the console}
gpuNodeLabels: [example.com/card]
gpuFeatureLabels: [example.com/slices]
nodeSetup: [[widget-driver]]
apis: *apis
singletons:
  the widget: {program: *operator, unlessRuns: [helper], kinds: [*link], fails: true, help: keep one}
gpuMarks: [example.com/widget]
nodeFacts: {gpuModel: [example.com/model]}
passingTaints: [example.com/starting]
nodeRuleKinds: [Widget.example.com]
autoscalers: {program: *operator, nodeMarks: [example.com/scaled], statusConfigMap: status, statusNamespaces: [scaler]}
queueLabels: [example.com/queue]
inertWebhooks: ["*.example.com"]
suppliers: {Secret: [example.com]}
copyMarks: [example.com/copy]
csiDrivers: {example.com/disk: csi.example.com}
versionLabels: [example.com/version]
