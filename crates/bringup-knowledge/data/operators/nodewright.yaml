# It was called Skyhook before.
passingTaints: [skyhook.nvidia.com*, nodewright.nvidia.com*]
nodeRuleKinds: [Skyhook.skyhook.nvidia.com, NodeWright.nodewright.nvidia.com]
