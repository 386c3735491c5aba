kinds:
  Subscription.operators.coreos.com:
    scheduling: {nodeSelector: spec.config.nodeSelector, tolerations: spec.config.tolerations}
  CatalogSource.operators.coreos.com:
    images: [{path: spec.image}]

olm: {images: [olm, operator-lifecycle-manager]}

# As OpenShift and upstream OLM set them up.
globalCatalogNamespaces: [openshift-marketplace, olm, operator-lifecycle-manager]
namespacesWithOperatorGroup: [openshift-operators, openshift-monitoring, openshift-operator-lifecycle-manager, operators, olm]

podlessKinds: [ClusterServiceVersion.operators.coreos.com]
