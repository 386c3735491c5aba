//! Fits the sandbox to a stack, so that a rehearsal doesn't fail for what only the real cluster could tell.

use bringup_model::Json;
use serde_json::Value;

use crate::backends::QUOTA_CRD;
use crate::cluster::describe;
use crate::simulators::{GPU, gpu_features, is_nfd_worker};
use crate::{Error, Options, Target, catalog};

impl Options {
    /// Assumes that the cluster has what these objects expect of it. Set `target` and `seed` first.
    ///
    /// The default nodes get NFD's labels unless the objects bring an NFD, and the labels and devices that their pods
    /// ask for. On OpenShift, the packages that they subscribe to and the platform's kinds that they use exist,
    /// and objects that include the ClusterResourceQuota CRD are taken to bootstrap the cluster.
    pub fn prepare_for<'a>(&mut self, objects: impl IntoIterator<Item = &'a Value>) -> Result<(), Error> {
        let objects: Vec<_> = objects.into_iter().collect();
        if let Some(object) = objects.iter().find(|object| skips_egress_selector(object)) {
            return Err(Error::LeavesSandbox(describe(object.text_or_empty("kind"), object)));
        }
        let brings_nfd =
            |object: &&Value| object["kind"] == "NodeFeatureDiscovery" || is_nfd_worker(object.at("spec.template"));
        self.nfd_labels |= !objects.iter().any(brings_nfd);
        if !self.has_snapshot() {
            // A DaemonSet that fits no node has no pods, which fails nothing.
            for object in objects.iter().filter(|object| object["kind"] != "DaemonSet") {
                self.make_room_for(object.at(if object["kind"] == "Pod" { "spec" } else { "spec.template.spec" }));
            }
        }
        if self.target == Target::OpenShift {
            self.bootstrap |= objects.iter().any(|object| object.name() == QUOTA_CRD);
            self.cluster_operators
                .extend(objects.iter().copied().filter(|object| object["kind"] == "ClusterOperator").cloned());
            catalog::assume_what_is_used(self, &objects);
        }
        Ok(())
    }

    /// Labels the invented GPU nodes with the operating system that a stack requires, where the platform has such a label.
    pub fn assume_os(&mut self, name: &str) {
        let platform = self.target.platform();
        if let Some(key) = platform.os_label.as_ref().filter(|key| is_label(key, name) && platform.labels[*key] != name)
            && !self.has_snapshot()
        {
            self.gpu_extras.labels.insert(key.clone(), name.into());
        }
    }

    fn make_room_for(&mut self, pod: &Value) {
        let limits = pod.items("containers").iter().flat_map(|container| container.entries("resources.limits"));
        let devices: Vec<_> =
            limits.map(|(name, _)| name).filter(|name| name.contains('/') || name.starts_with("hugepages-")).collect();
        let wants_gpu_node = devices.iter().any(|name| name.starts_with("nvidia.com/"))
            || pod.items("tolerations").iter().any(|toleration| toleration["key"] == GPU)
            || required_labels(pod).any(|(key, _)| key.starts_with("nvidia.com/"));
        let platform = self.target.platform();
        let extras = if wants_gpu_node { &mut self.gpu_extras } else { &mut self.cpu_extras };
        for device in devices.into_iter().filter(|name| *name != GPU) {
            extras.resources.insert(device.clone(), if device.contains('/') { "1k" } else { "64Gi" }.into());
        }
        for (key, value) in required_labels(pod).filter(|(key, _)| !is_simulated_label(key)) {
            let given = platform.gpu_labels.get(key).filter(|_| wants_gpu_node).or(platform.labels.get(key));
            if given.is_none_or(|given| given != value) && is_label(key, value) {
                extras.labels.entry(key).or_insert(value.into());
            }
        }
    }
}

/// The API server takes this one host for itself, and dials it directly.
fn skips_egress_selector(object: &Value) -> bool {
    let clients = object.items("webhooks").iter().chain([object.at("spec.conversion.webhook")]);
    clients
        .filter_map(|webhook| webhook.text("clientConfig.url")?.parse::<hyper::Uri>().ok())
        .any(|url| url.host() == Some("kubernetes.default.svc"))
}

/// The node selector, and what satisfies the first term of the required affinity.
fn required_labels(pod: &Value) -> impl Iterator<Item = (&str, &str)> {
    let terms = pod.items("affinity.nodeAffinity.requiredDuringSchedulingIgnoredDuringExecution.nodeSelectorTerms");
    let expressions = terms.iter().take(1).flat_map(|term| term.items("matchExpressions"));
    let positive = expressions.filter(|expression| matches!(expression.text("operator"), Some("In" | "Exists")));
    let by_affinity = positive
        .map(|expression| (expression.text_or_empty("key"), expression.texts("values").next().unwrap_or_default()));
    pod.entries("nodeSelector").map(|(key, value)| (key.as_str(), value.text_or_empty(""))).chain(by_affinity)
}

/// Whether the sandbox itself decides if a node has this label.
fn is_simulated_label(key: &str) -> bool {
    matches!(key, "kubernetes.io/os" | "nvidia.com/gpu.present") || gpu_features().contains_key(key)
}

/// A selector that no node could satisfy is the stack's own fault, and the API server will say so.
fn is_label(key: &str, value: &str) -> bool {
    let is_word = |word: &str| {
        let is_inner = |c: char| matches!(c, '-' | '_' | '.');
        word.len() < 64
            && word.trim_matches(is_inner) == word
            && word.chars().all(|c| c.is_ascii_alphanumeric() || is_inner(c))
    };
    key.splitn(2, '/').all(|part| !part.is_empty() && is_word(part)) && is_word(value)
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn invented_nodes_get_what_pods_ask_for_and_a_snapshots_do_not() {
        let workload = |kind, pod| json!({"kind": kind, "spec": {"template": {"spec": pod}}});
        let limits = json!({"cpu": 1, GPU: 8, "rdma/ib": 1});
        let objects = [
            workload(
                "Deployment",
                json!({"nodeSelector": {"pool": "system", "kubernetes.io/os": "linux", "bad key": "x"}}),
            ),
            workload(
                "Job",
                json!({"nodeSelector": {"pool": "gpu"}, "containers": [{"resources": {"limits": limits}}]}),
            ),
            workload("DaemonSet", json!({"nodeSelector": {"optional": "feature"}})),
        ];
        let extras = |seed| {
            let mut options = Options { seed, ..Options::default() };
            options.prepare_for(&objects).unwrap();
            json!([options.cpu_extras.labels, options.gpu_extras.labels, options.gpu_extras.resources])
        };
        assert_eq!(extras(Vec::new()), json!([{"pool": "system"}, {"pool": "gpu"}, {"rdma/ib": "1k"}]));
        assert_eq!(extras(vec![json!({"kind": "Node"})]), json!([{}, {}, {}]));
    }

    #[test]
    fn gpu_nodes_are_labelled_with_the_required_system() {
        let labels = |target, name| {
            let mut options = Options { target, ..Options::default() };
            options.assume_os(name);
            json!(options.gpu_extras.labels)
        };
        assert_eq!(labels(Target::Gke, "cos"), json!({"cloud.google.com/gke-os-distribution": "cos"}));
        for (target, name) in [(Target::Gke, "ubuntu"), (Target::Gke, "!= cos"), (Target::OpenShift, "rhcos")] {
            assert_eq!(labels(target, name), json!({}));
        }
    }

    #[test]
    fn the_one_address_that_would_leave_the_sandbox_is_refused() {
        let prepare = |url| Options::default().prepare_for(&[json!({"webhooks": [{"clientConfig": {"url": url}}]})]);
        assert!(matches!(prepare("https://kubernetes.default.svc:443/admit"), Err(Error::LeavesSandbox(_))));
        assert!(prepare("https://policy.example.com/admit").is_ok());
    }
}
