vars: {size: 1}
components:
  - {name: map, namespace: apps, manifests: map.yaml.j2}
