//! The built-in files, and how one file is laid over another.

use std::sync::LazyLock;

use bringup_model::Source;
use bringup_model::yaml::{self, Dialect};
use serde_json::Value;

macro_rules! files {
    ($($name:literal,)*) => { &[$(($name, include_str!(concat!("../data/", $name, ".yaml")))),*] };
}

/// The order counts only under `nodeFacts`, where the first label that a node has is taken.
const FILES: &[(&str, &str)] = files![
    "general/apis",
    "general/deployers",
    "general/gpu-logs",
    "general/kubernetes",
    "general/verify",
    "operators/amd-device-plugin",
    "operators/aws-efa-device-plugin",
    "operators/cert-manager",
    "operators/cluster-autoscaler",
    "operators/external-secrets",
    "operators/gatekeeper",
    "operators/gateway-api",
    "operators/gpu-operator",
    "operators/intel-device-plugin",
    "operators/jobset",
    "operators/karpenter",
    "operators/kserve",
    "operators/kubeflow-trainer",
    "operators/kuberay",
    "operators/kueue",
    "operators/kyverno",
    "operators/leader-worker-set",
    "operators/mpi-operator",
    "operators/network-operator",
    "operators/node-feature-discovery",
    "operators/nodewright",
    "operators/nvidia-device-plugin",
    "operators/olm",
    "operators/prometheus-operator",
    "operators/reflector",
    "operators/replicator",
    "operators/sealed-secrets",
    "operators/secrets-store-csi-driver",
    "operators/slinky",
    "operators/sriov-network-operator",
    "operators/tigera-operator",
    "operators/trust-manager",
    "operators/vault-secrets-operator",
    "operators/volcano",
    "platforms/openshift",
    "platforms/gke",
    "platforms/eks",
    "platforms/aks",
    "platforms/k3s",
];

pub(crate) static BUILTIN: LazyLock<Value> = LazyLock::new(|| {
    let mut data = Value::Null;
    for (name, text) in FILES {
        let document = yaml::parse_one(&Source::new(*name, *text), Dialect::Kubernetes);
        overlay(&mut data, document.ok().flatten().expect("the built-in knowledge is YAML").root.into_value(), 0);
    }
    data
});

/// Lists grow, and entries merge field by field. A field's own map, such as a readiness rule, is replaced whole.
pub(crate) fn overlay(base: &mut Value, addition: Value, depth: usize) {
    match (base, addition) {
        (Value::Array(items), Value::Array(more)) => items.extend(more),
        (Value::Object(map), Value::Object(more)) if depth < 3 => {
            for (key, value) in more {
                overlay(map.entry(key).or_insert(Value::Null), value, depth + 1);
            }
        }
        (base, addition) => *base = addition,
    }
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeSet;
    use std::fs;
    use std::path::Path;

    use super::*;

    #[test]
    fn every_file_is_listed() {
        let data = Path::new(env!("CARGO_MANIFEST_DIR")).join("data");
        let entries = |folder: &Path| fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path());
        let present: BTreeSet<_> = entries(&data).flat_map(|folder| entries(&folder)).collect();
        assert_eq!(present, FILES.iter().map(|(name, _)| data.join(format!("{name}.yaml"))).collect());
    }
}
