apiVersion: helm.toolkit.fluxcd.io/v2
kind: HelmRelease
metadata: {name: app}
spec:
  interval: 1m
  chart: {spec: {chart: ./chart, sourceRef: {kind: GitRepository, name: flux-system, namespace: flux-system}}}
  valuesFrom: [{kind: ConfigMap, name: values, valuesKey: size, targetPath: size}]
  postRenderers: [{kustomize: {images: [{name: app, newTag: "2"}]}}]
---
apiVersion: v1
kind: ConfigMap
metadata: {name: values}
data: {size: "s${size:=1}${size/2/3}${size:0:1}"}
---
apiVersion: v1
kind: Secret
metadata: {name: token}
stringData:
  token: ENC[AES256_GCM,data:AA==,iv:AA==,tag:AA==,type:str]
sops: {mac: "ENC[AES256_GCM,data:AA==,iv:AA==,tag:AA==,type:str]", version: 3.9.0}
