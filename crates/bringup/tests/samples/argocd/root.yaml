apiVersion: argoproj.io/v1alpha1
kind: ApplicationSet
metadata: {name: apps, namespace: argocd}
spec:
  goTemplate: true
  generators:
    - matrix:
        generators:
          - git: {repoURL: here, revision: HEAD, files: [{path: "sites/*.json"}]}
          - list: {elements: [{tier: a}, {tier: b}]}
  template:
    metadata: {name: "{{ .site.name }}-{{ .tier }}", annotations: {argocd.argoproj.io/sync-wave: "1"}}
    spec:
      project: default
      source: {repoURL: here, path: charts/app, helm: {parameters: [{name: size, value: "{{ .site.size }}"}]}}
      destination: {name: in-cluster, namespace: apps}
      syncPolicy: {syncOptions: [CreateNamespace=true, Replace=true]}
