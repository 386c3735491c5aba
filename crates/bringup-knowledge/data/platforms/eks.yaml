platforms:
  eks:
    versionMarks: [-eks-]
    nodeLabels: [eks.amazonaws.com/nodegroup]
    toleratesExtendedResources: true
    lacksDefaultStorageClass: true

gpuMarks: [k8s.amazonaws.com/accelerator, karpenter.k8s.aws/instance-gpu-name]

nodeFacts:
  gpuModel: [k8s.amazonaws.com/accelerator, karpenter.k8s.aws/instance-gpu-name]
  gpuCount: [karpenter.k8s.aws/instance-gpu-count]

inertWebhooks: ["*.amazonaws.com"]

# Provisioners that work only with this CSIDriver, which a cluster may lack.
csiDrivers:
  kubernetes.io/aws-ebs: ebs.csi.aws.com
  ebs.csi.aws.com: ebs.csi.aws.com
  efs.csi.aws.com: efs.csi.aws.com
  fsx.csi.aws.com: fsx.csi.aws.com
