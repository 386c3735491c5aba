# A scale model of a GPU stack, for `bringup rehearse`. It has the shape of the real charts and a fraction of their
# size, so it isn't meant for a real cluster.
#
# The components are listed in the worst order, with no `needs`: the objects say what depends on what.
version: 1
name: gpu-stack
vars:
  - driver_version: "580.105.08"
components:
  - name: training
    namespace: training
    manifests: [training.yaml]
  - name: queue
    namespace: kueue-system
    helm:
      chart: charts/queue
  - name: gpu-operator
    namespace: gpu-operator
    helm:
      chart: charts/gpu-operator
      values:
        - driverVersion: ${{ driver_version }}
  - name: node-features
    namespace: node-feature-discovery
    manifests: [node-features.yaml]
  - name: certificates
    namespace: cert-manager
    manifests: [certificates.yaml]
