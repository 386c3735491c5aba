operators:
  prometheus-operator:
    images: [prometheus-operator]
    groups: [monitoring.coreos.com]

kinds:
  Alertmanager.monitoring.coreos.com: &monitoring-server
    ready:
      # It stays available on its old pods while a change is refused or rolled out.
      inProgress: >-
        status.conditions.exists(c, c.type == 'Reconciled' && c.status == 'False')
        || status.updatedReplicas < status.replicas
      condition: Available
      troubled: status.conditions.exists(c, c.type == 'Reconciled' && c.status == 'False')
    operands: [StatefulSet.apps]
    operandPriorityClass: {path: spec.priorityClassName}
    refers:
      - {kind: ServiceAccount, path: spec.serviceAccountName}
      - {kind: Secret, path: "spec.secrets[*]"}
      - {kind: ConfigMap, path: "spec.configMaps[*]"}
      - {kind: PriorityClass.scheduling.k8s.io, path: spec.priorityClassName}
      - {kind: StorageClass.storage.k8s.io, path: spec.storage.volumeClaimTemplate.spec.storageClassName}
    claims: [spec.storage.volumeClaimTemplate.spec]
    # Its spec spells `nodeSelector`, `tolerations` and `containers` as a pod does.
    scheduling: {pods: [spec]}
    images: [{path: spec.image}]
  Prometheus.monitoring.coreos.com:
    <<: *monitoring-server
    images: [{path: spec.image}, {path: spec.thanos.image}]
  PrometheusAgent.monitoring.coreos.com: *monitoring-server
  ThanosRuler.monitoring.coreos.com: *monitoring-server
  AlertmanagerConfig.monitoring.coreos.com: &configuration
    ready: {stored: true}
  PodMonitor.monitoring.coreos.com: *configuration
  Probe.monitoring.coreos.com: *configuration
  PrometheusRule.monitoring.coreos.com: *configuration
  ScrapeConfig.monitoring.coreos.com: *configuration
  ServiceMonitor.monitoring.coreos.com: *configuration

# Their `containers` are patches to the operator's own.
podlessKinds: ["*.monitoring.coreos.com"]
