# The simulated operators. One acts only while a pod of it is ready: a pod that may write the status of the kind, or
# whose image is one of `images`, in any registry.
#
# For each kind:
#   needs    other objects, by the path of their name. `when` limits a need to objects with one of these values at a
#            path. `holds` is a condition that the other object must have. `blocked` is the status until then.
#   working  the status for the time that a pod takes to start
#   secret   the path of the name of a Secret that it makes. The object's own name is the default.
#   spreads  it makes a ConfigMap or a Secret of its own name in any namespace that needs one
#   defines  a kind that it registers, named at the path `kind`
#   operand  a DaemonSet that it makes and waits for, and what it `assumes` of the nodes. `$name` is the object's.
#   done     the status at the end
#
# `$missing` is the name of what is needed, and `$replicas` is `spec.replicas`.

- images: [cert-manager-controller]
  kinds:
    - resource: issuers.cert-manager.io
      needs:
        - resource: secrets
          name: spec.ca.secretName
          blocked:
            conditions:
              - {type: Ready, status: "False", reason: ErrGetKeyPair, message: 'Error getting keypair for CA issuer: secrets "$missing" not found'}
      done: &issuer-ready
        conditions: [{type: Ready, status: "True", reason: IsReady}]
    - resource: clusterissuers.cert-manager.io
      done: *issuer-ready
    - resource: certificates.cert-manager.io
      needs:
        - &issuer
          resource: issuers.cert-manager.io
          name: spec.issuerRef.name
          when: {spec.issuerRef.kind: ["", Issuer], spec.issuerRef.group: ["", cert-manager.io]}
          holds: Ready
          blocked:
            conditions:
              - {type: Ready, status: "False", reason: DoesNotExist, message: Issuing certificate as Secret does not exist}
              - {type: Issuing, status: "True", reason: DoesNotExist, message: Issuing certificate as Secret does not exist}
        - <<: *issuer
          resource: clusterissuers.cert-manager.io
          when: {spec.issuerRef.kind: [ClusterIssuer], spec.issuerRef.group: ["", cert-manager.io]}
      secret: {name: spec.secretName, hosts: spec.dnsNames}
      done:
        conditions: [{type: Ready, status: "True", reason: Ready, message: Certificate is up to date and has not expired}]

- images: [kueue]
  kinds:
    - resource: clusterqueues.kueue.x-k8s.io
      needs:
        - resource: resourceflavors.kueue.x-k8s.io
          name: spec.resourceGroups.*.flavors.*.name
          blocked:
            conditions:
              - {type: Active, status: "False", reason: FlavorNotFound, message: "Can't admit new workloads: references missing ResourceFlavor(s): $missing."}
      done:
        conditions: [{type: Active, status: "True", reason: Ready, message: Can admit new workloads}]
    - resource: localqueues.kueue.x-k8s.io
      needs:
        - resource: clusterqueues.kueue.x-k8s.io
          name: spec.clusterQueue
          blocked:
            conditions:
              - {type: Active, status: "False", reason: ClusterQueueDoesNotExist, message: "Can't submit new workloads to clusterQueue"}
        - resource: clusterqueues.kueue.x-k8s.io
          name: spec.clusterQueue
          holds: Active
          blocked:
            conditions:
              - {type: Active, status: "False", reason: ClusterQueueIsInactive, message: "Can't submit new workloads to clusterQueue"}
      done:
        conditions: [{type: Active, status: "True", reason: Ready, message: Can submit new workloads to localQueue}]

- images: [prometheus-operator]
  kinds:
    - &prometheus
      resource: prometheuses.monitoring.coreos.com
      needs:
        - &mounted
          resource: secrets
          name: spec.secrets.*.
          blocked:
            paused: false
            replicas: $replicas
            updatedReplicas: $replicas
            availableReplicas: 0
            unavailableReplicas: $replicas
            conditions:
              - {type: Available, status: "False", reason: NoPodReady, message: 'its pods cannot mount "$missing"'}
              - {type: Reconciled, status: "True", reason: ""}
        - {<<: *mounted, resource: configmaps, name: spec.configMaps.*.}
      working:
        paused: false
        replicas: $replicas
        updatedReplicas: $replicas
        availableReplicas: 0
        unavailableReplicas: $replicas
        conditions: [{type: Available, status: "False", reason: NoPodReady}, {type: Reconciled, status: "True", reason: ""}]
      done:
        paused: false
        replicas: $replicas
        updatedReplicas: $replicas
        availableReplicas: $replicas
        unavailableReplicas: 0
        conditions: [{type: Available, status: "True", reason: ""}, {type: Reconciled, status: "True", reason: ""}]
    - {<<: *prometheus, resource: alertmanagers.monitoring.coreos.com}
    - {<<: *prometheus, resource: prometheusagents.monitoring.coreos.com}
    - {<<: *prometheus, resource: thanosrulers.monitoring.coreos.com}

- images: [gpu-operator]
  kinds:
    # Its part is in simulators/gpu.rs.
    - resource: clusterpolicies.nvidia.com
    - &driver
      resource: nvidiadrivers.nvidia.com
      operand:
        name: nvidia-gpu-driver-$name
        pod: &on-gpu-nodes
          nodeSelector: {feature.node.kubernetes.io/pci-10de.present: "true"}
          tolerations: [{operator: Exists, effect: NoSchedule}]
          containers: [{name: operand, image: operand, securityContext: {privileged: true}}]
      working: {state: notReady}
      done:
        state: ready
        conditions: [{type: Ready, status: "True", reason: Reconciled}, {type: Error, status: "False", reason: Ready}]
    - {<<: *driver, resource: gpuclusters.nvidia.com, operand: {name: nvidia-dra-driver-kubelet-plugin, pod: *on-gpu-nodes}}

- images: [network-operator]
  kinds:
    - resource: nicclusterpolicies.mellanox.com
      operand:
        name: rdma-shared-dp-ds
        pod: *on-gpu-nodes
        assumes: finds an NVIDIA (Mellanox) adapter on the GPU nodes, without which it would never be ready
      working: {state: notReady}
      done: {state: ready}
    - {resource: hostdevicenetworks.mellanox.com, done: {state: ready}}
    - {resource: ipoibnetworks.mellanox.com, done: {state: ready}}
    - {resource: macvlannetworks.mellanox.com, done: {state: ready}}

- images: [external-secrets]
  kinds:
    - resource: secretstores.external-secrets.io
      done: &store-ready
        conditions: [{type: Ready, status: "True", reason: Valid, message: store validated}]
    - resource: clustersecretstores.external-secrets.io
      done: *store-ready
    - resource: externalsecrets.external-secrets.io
      needs:
        - &store
          resource: secretstores.external-secrets.io
          name: spec.secretStoreRef.name
          when: {spec.secretStoreRef.kind: ["", SecretStore]}
          holds: Ready
          blocked:
            conditions: [{type: Ready, status: "False", reason: SecretSyncedError, message: could not get secret data from provider}]
        - <<: *store
          resource: clustersecretstores.external-secrets.io
          when: {spec.secretStoreRef.kind: [ClusterSecretStore]}
      secret: {name: spec.target.name}
      done:
        conditions: [{type: Ready, status: "True", reason: SecretSynced, message: secret synced}]

- images: [sealed-secrets-controller]
  kinds:
    - resource: sealedsecrets.bitnami.com
      secret: {name: metadata.name}
      done:
        conditions: [{type: Synced, status: "True", reason: ""}]

- images: [trust-manager]
  kinds:
    - resource: bundles.trust.cert-manager.io
      spreads: true
      done:
        conditions: [{type: Synced, status: "True", reason: Synced, message: Successfully synced Bundle to all namespaces}]

- images: [gatekeeper]
  kinds:
    - resource: constrainttemplates.templates.gatekeeper.sh
      defines: {group: constraints.gatekeeper.sh, version: v1beta1, kind: spec.crd.spec.names.kind}
      done: {created: true}

- images: [cluster-nfd-operator, node-feature-discovery-operator]
  kinds:
    - &nfd
      resource: nodefeaturediscoveries.nfd.openshift.io
      operand:
        name: nfd-worker
        pod:
          tolerations: [{operator: Exists, effect: NoSchedule}]
          containers: [{name: nfd-worker, image: node-feature-discovery, command: [nfd-worker]}]
      working:
        conditions:
          - {type: Available, status: "False", reason: NotAvailable}
          - {type: Progressing, status: "True", reason: NFDWorkerDaemonSetIsProgressing}
          - {type: Degraded, status: "False", reason: NotDegraded}
      done:
        conditions:
          - {type: Available, status: "True", reason: AllInstanceComponentsAreDeployedSuccessfuly}
          - {type: Progressing, status: "False", reason: NotProgressing}
          - {type: Degraded, status: "False", reason: NotDegraded}
    - {<<: *nfd, resource: nodefeaturediscoveries.nfd.kubernetes.io}
