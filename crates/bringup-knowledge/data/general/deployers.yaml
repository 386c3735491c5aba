# Field managers that stand for a person. What they changed is drift, and is repaired.
manualManagers: [kubectl*, oc, k9s, Mozilla, node-fetch, headlamp, dashboard, before-first-apply, helm, bringup]

# Labels and annotations by which other deployers mark their objects.
ownerMarks:
  argocd.argoproj.io/tracking-id: Argo CD
  argocd.argoproj.io/instance: Argo CD
  kustomize.toolkit.fluxcd.io/name: Flux
  helm.toolkit.fluxcd.io/name: Flux
  kapp.k14s.io/app: kapp
  olm.managed: OLM
  addonmanager.kubernetes.io/mode: the platform's add-on manager

# Labels whose value changes with each release.
versionLabels: [helm.sh/chart, chart, app.kubernetes.io/version]

# What looks like a pod in these is a chart's values, or a patch.
podlessKinds: ["*.toolkit.fluxcd.io", Application.argoproj.io, ApplicationSet.argoproj.io]

# Argo CD has its own health checks for these, which a bundle leaves in place.
argoCdChecks:
  - Certificate.cert-manager.io
  - ClusterIssuer.cert-manager.io
  - Issuer.cert-manager.io
  - "*.gateway.networking.k8s.io"
  - ClusterSecretStore.external-secrets.io
  - CronJob.batch
  - ExternalSecret.external-secrets.io
  - InferenceService.serving.kserve.io
  - Policy.kyverno.io
  - Prometheus.monitoring.coreos.com
  - SealedSecret.bitnami.com
  - SecretStore.external-secrets.io
  - Subscription.operators.coreos.com
