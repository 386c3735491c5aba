nodeRuleKinds: [SriovNetworkNodePolicy.sriovnetwork.openshift.io]
