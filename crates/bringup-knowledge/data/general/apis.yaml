# Built-in APIs that not every supported version of Kubernetes serves. Kinds are listed with their plurals.
apis:
  - apiVersion: extensions/v1beta1
    kinds: {Deployment: deployments, DaemonSet: daemonsets, ReplicaSet: replicasets, NetworkPolicy: networkpolicies}
    clusterKinds: {PodSecurityPolicy: podsecuritypolicies}
    removed: "1.16"
  - {apiVersion: apps/v1beta1, kinds: {Deployment: deployments, StatefulSet: statefulsets}, removed: "1.16"}
  - apiVersion: apps/v1beta2
    kinds: {Deployment: deployments, DaemonSet: daemonsets, ReplicaSet: replicasets, StatefulSet: statefulsets}
    removed: "1.16"
  - {apiVersion: extensions/v1beta1, kinds: {Ingress: ingresses}, removed: "1.22"}
  - apiVersion: networking.k8s.io/v1beta1
    kinds: {Ingress: ingresses}
    clusterKinds: {IngressClass: ingressclasses}
    removed: "1.22"
  - apiVersion: admissionregistration.k8s.io/v1beta1
    clusterKinds:
      MutatingWebhookConfiguration: mutatingwebhookconfigurations
      ValidatingWebhookConfiguration: validatingwebhookconfigurations
    removed: "1.22"
  - apiVersion: apiextensions.k8s.io/v1beta1
    clusterKinds: {CustomResourceDefinition: customresourcedefinitions}
    removed: "1.22"
  - {apiVersion: apiregistration.k8s.io/v1beta1, clusterKinds: {APIService: apiservices}, removed: "1.22"}
  - {apiVersion: coordination.k8s.io/v1beta1, kinds: {Lease: leases}, removed: "1.22"}
  - apiVersion: rbac.authorization.k8s.io/v1beta1
    kinds: {Role: roles, RoleBinding: rolebindings}
    clusterKinds: {ClusterRole: clusterroles, ClusterRoleBinding: clusterrolebindings}
    removed: "1.22"
  - {apiVersion: certificates.k8s.io/v1beta1, clusterKinds: {CertificateSigningRequest: certificatesigningrequests}, removed: "1.22"}
  - {apiVersion: scheduling.k8s.io/v1beta1, clusterKinds: {PriorityClass: priorityclasses}, removed: "1.22"}
  - {apiVersion: storage.k8s.io/v1beta1, clusterKinds: {CSIDriver: csidrivers, StorageClass: storageclasses}, removed: "1.22"}
  - {apiVersion: batch/v1beta1, kinds: {CronJob: cronjobs}, removed: "1.25"}
  - {apiVersion: discovery.k8s.io/v1beta1, kinds: {EndpointSlice: endpointslices}, removed: "1.25"}
  - {apiVersion: autoscaling/v2beta1, kinds: &autoscaler {HorizontalPodAutoscaler: horizontalpodautoscalers}, removed: "1.25"}
  - {apiVersion: policy/v1beta1, kinds: {PodDisruptionBudget: poddisruptionbudgets}, removed: "1.25"}
  - apiVersion: policy/v1beta1
    clusterKinds: {PodSecurityPolicy: podsecuritypolicies}
    removed: "1.25"
    instead: the namespace's Pod Security labels, and turn this object off
  - {apiVersion: node.k8s.io/v1beta1, clusterKinds: {RuntimeClass: runtimeclasses}, removed: "1.25"}
  - {apiVersion: autoscaling/v2beta2, kinds: *autoscaler, removed: "1.26"}
  - apiVersion: flowcontrol.apiserver.k8s.io/v1beta1
    clusterKinds: &flows {FlowSchema: flowschemas, PriorityLevelConfiguration: prioritylevelconfigurations}
    removed: "1.26"
  - {apiVersion: storage.k8s.io/v1beta1, kinds: {CSIStorageCapacity: csistoragecapacities}, removed: "1.27"}
  - {apiVersion: flowcontrol.apiserver.k8s.io/v1beta2, clusterKinds: *flows, added: "1.23", removed: "1.29"}
  - {apiVersion: flowcontrol.apiserver.k8s.io/v1beta3, clusterKinds: *flows, added: "1.26", removed: "1.32"}
  - {apiVersion: batch/v1, kinds: {CronJob: cronjobs}, added: "1.21"}
  - {apiVersion: policy/v1, kinds: {PodDisruptionBudget: poddisruptionbudgets}, added: "1.21"}
  - {apiVersion: autoscaling/v2, kinds: *autoscaler, added: "1.23"}
  - {apiVersion: flowcontrol.apiserver.k8s.io/v1, clusterKinds: *flows, added: "1.29"}
  - apiVersion: admissionregistration.k8s.io/v1
    clusterKinds: &validating
      ValidatingAdmissionPolicy: validatingadmissionpolicies
      ValidatingAdmissionPolicyBinding: validatingadmissionpolicybindings
    added: "1.30"
  - {apiVersion: admissionregistration.k8s.io/v1beta1, clusterKinds: *validating, added: "1.28", optIn: true}
  - apiVersion: admissionregistration.k8s.io/v1
    clusterKinds: &mutating
      MutatingAdmissionPolicy: mutatingadmissionpolicies
      MutatingAdmissionPolicyBinding: mutatingadmissionpolicybindings
    added: "1.36"
  - {apiVersion: admissionregistration.k8s.io/v1beta1, clusterKinds: *mutating, added: "1.34", optIn: true}
  - {apiVersion: storage.k8s.io/v1beta1, clusterKinds: {VolumeAttributesClass: volumeattributesclasses}, added: "1.31", optIn: true}
  - {apiVersion: networking.k8s.io/v1, clusterKinds: {ServiceCIDR: servicecidrs, IPAddress: ipaddresses}, added: "1.33"}
  - {apiVersion: storage.k8s.io/v1, clusterKinds: {VolumeAttributesClass: volumeattributesclasses}, added: "1.34"}
  - apiVersion: resource.k8s.io/v1
    kinds: &claims {ResourceClaim: resourceclaims, ResourceClaimTemplate: resourceclaimtemplates}
    clusterKinds: &devices {DeviceClass: deviceclasses, ResourceSlice: resourceslices}
    added: "1.34"
  - {apiVersion: resource.k8s.io/v1beta1, kinds: *claims, clusterKinds: *devices, added: "1.32", optIn: true}
  - {apiVersion: resource.k8s.io/v1beta2, kinds: *claims, clusterKinds: *devices, added: "1.33", optIn: true}
