autoscalers:
  program: {images: [karpenter/controller], groups: [karpenter.sh]}
  nodeMarks: [karpenter.sh/*]

passingTaints: [karpenter.sh/unregistered]
