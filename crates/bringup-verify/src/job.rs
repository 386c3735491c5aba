//! The Job and the Service that run one test.

use std::cell::Cell;
use std::collections::BTreeMap;

use bringup_knowledge::Share;
use bringup_model::image::mirrored;
use bringup_model::{Fault, Json, Schema, glob, kinds, strategic};
use bringup_plan::Facts;
use serde_json::{Value, json};

use crate::fleet::{Node, share_of};
use crate::request::Request;
use crate::rules::not_verified::NOT_VERIFIED;
use crate::trial::{CONTAINER, RUN_LABEL, Trial};
use crate::vigil::LONGEST_RUN;

const SCRIPT: &str = include_str!("probe.py");
const JOB_LABEL: &str = "job-name";
/// Long enough to read the logs of a thousand pods.
const SECONDS_KEPT: u64 = 300;

pub(crate) struct Jobs<'a> {
    pub(crate) request: &'a Request,
    pub(crate) facts: &'a Facts,
    /// How many the run has made.
    pub(crate) made: &'a Cell<usize>,
}

impl Jobs<'_> {
    /// One pod on each of these nodes, which are alike.
    pub(crate) fn trial(&self, nodes: &[&Node]) -> Result<Trial, Fault> {
        let name = format!("bringup-verify-{}-{}", self.request.run, self.made.replace(self.made.get() + 1));
        let labels = json!({RUN_LABEL: self.request.run});
        let metadata = json!({"name": name, "namespace": self.request.namespace, "labels": labels});
        let mut template = json!({"metadata": {"labels": labels}, "spec": self.pod(&name, nodes)});
        if let Some(patch) = &self.request.settings.pod {
            strategic::merge(&mut template, &patch.value, Schema::builtin_type("core.v1.PodTemplateSpec")).map_err(
                |error| {
                    NOT_VERIFIED.error(format!("`verify.pod` can't be merged: {error}")).label(patch.span.clone(), "")
                },
            )?;
        }
        // The deadline ends a Job that nobody watches any more, and its time to live then removes it with its Service.
        let job = json!({"apiVersion": "batch/v1", "kind": "Job", "metadata": metadata, "spec": {
            "completionMode": "Indexed",
            "completions": nodes.len(),
            "parallelism": nodes.len(),
            "backoffLimitPerIndex": 0,
            "activeDeadlineSeconds": (self.request.timeout + self.request.timeout.min(LONGEST_RUN)).as_secs() + 30,
            "ttlSecondsAfterFinished": SECONDS_KEPT,
            "template": template,
        }});
        let service = json!({"apiVersion": "v1", "kind": "Service", "metadata": metadata, "spec": {
            "clusterIP": "None", "publishNotReadyAddresses": true, "selector": {JOB_LABEL: name},
        }});
        let nodes: Vec<_> = nodes.iter().map(|node| node.name.to_owned()).collect();
        Ok(Trial { service: (nodes.len() > 1).then_some(service), job, nodes })
    }

    fn pod(&self, name: &str, nodes: &[&Node]) -> Value {
        let is_named =
            |node: &&Node| json!({"matchFields": [{"key": "metadata.name", "operator": "In", "values": [node.name]}]});
        let apart =
            json!({"topologyKey": "kubernetes.io/hostname", "labelSelector": {"matchLabels": {JOB_LABEL: name}}});
        let taints = nodes.iter().flat_map(|node| node.object.items("spec.taints"));
        let tolerations: BTreeMap<_, _> = taints
            .map(|taint| (taint.text_or_empty("key"), json!({"key": taint["key"], "operator": "Exists"})))
            .filter(|(key, _)| !key.starts_with("node.kubernetes.io/"))
            .collect();
        let exists = |class: &&String| self.facts.store.get(&kinds::RUNTIME_CLASS.named(None, class)).is_some();
        let runtime = self.request.knowledge.verify.runtime_classes.iter().find(exists);
        let mut spec = json!({
            "restartPolicy": "Never",
            "subdomain": name,
            "automountServiceAccountToken": false,
            "enableServiceLinks": false,
            "terminationGracePeriodSeconds": 2,
            "priorityClassName": self.lowest_priority_class(),
            "runtimeClassName": runtime.filter(|_| !self.request.is_on_cpus),
            "tolerations": tolerations.into_values().collect::<Value>(),
            "affinity": {
                "nodeAffinity": {"requiredDuringSchedulingIgnoredDuringExecution": {
                    "nodeSelectorTerms": nodes.iter().map(is_named).collect::<Value>(),
                }},
                "podAntiAffinity": {"requiredDuringSchedulingIgnoredDuringExecution": [apart]},
            },
            "volumes": [{"name": "shared-memory", "emptyDir": {"medium": "Memory"}}],
            "containers": [self.container(name, nodes)],
        });
        spec.as_object_mut().into_iter().for_each(|fields| fields.retain(|_, value| !value.is_null()));
        spec
    }

    /// The scheduler evicts only pods of a lower priority, and no pod can have a lower one than this.
    fn lowest_priority_class(&self) -> Option<&str> {
        let classes = || self.facts.store.list(&kinds::PRIORITY_CLASS, None);
        let lowest = classes().min_by_key(|class| class.number("value"))?;
        (lowest.number("value") < Some(0) || classes().any(|it| it.is_true("globalDefault"))).then(|| lowest.name())
    }

    fn container(&self, name: &str, nodes: &[&Node]) -> Value {
        let Request { settings, knowledge, is_on_cpus, .. } = self.request;
        let gpus = nodes.iter().filter_map(|node| node.whole_gpus(knowledge)).min().filter(|_| !is_on_cpus);
        let mut resources: BTreeMap<&str, u64> = gpus.into_iter().collect();
        let rdma = self.rdma(nodes);
        resources.extend(&rdma);
        let command = [
            "torchrun".to_owned(),
            format!("--nnodes={}", nodes.len()),
            format!("--nproc-per-node={}", gpus.map_or(1, |(_, count)| count)),
            "--node-rank=$(JOB_COMPLETION_INDEX)".to_owned(),
            format!(
                "--master-addr={}",
                if nodes.len() > 1 { format!("{name}-0.{name}") } else { "127.0.0.1".to_owned() }
            ),
            "--rdzv-conf=timeout=180".to_owned(),
            "--no-python".to_owned(),
            "python3".to_owned(),
            "-c".to_owned(),
            SCRIPT.to_owned(),
            (if nodes.len() > 1 { "network" } else { "node" }).to_owned(),
            (if *is_on_cpus { "cpu" } else { "gpu" }).to_owned(),
            settings.size.unwrap_or(if *is_on_cpus { 16 << 20 } else { 4 << 30 }).to_string(),
        ];
        // NVLink between nodes would hide the network. So would the tree that NCCL picks for two nodes.
        let mut env = BTreeMap::from([("NCCL_MNNVL_ENABLE", "0")]);
        env.extend((nodes.len() == 2).then_some(("NCCL_ALGO", "Ring")));
        env.extend(settings.env.iter().map(|(name, value)| (name.as_str(), value.as_str())));
        let variable = |(name, value): (&str, &str)| json!({"name": name, "value": value.replace('$', "$$")});
        json!({
            "name": CONTAINER,
            "image": self.image(nodes),
            "command": command,
            "env": env.into_iter().map(variable).collect::<Value>(),
            "resources": {"limits": resources},
            // Pod Security's baseline forbids it, so it is asked for only where RDMA has to pin memory.
            "securityContext": if rdma.is_empty() { json!({}) } else { json!({"capabilities": {"add": ["IPC_LOCK"]}}) },
            "volumeMounts": [{"name": "shared-memory", "mountPath": "/dev/shm"}],
        })
    }

    fn rdma<'n>(&'n self, nodes: &[&'n Node]) -> BTreeMap<&'n str, u64> {
        let mut wanted = BTreeMap::new();
        for name in nodes.iter().take(1).flat_map(|node| node.rdma.keys()).filter(|_| !self.request.is_on_cpus) {
            let least =
                nodes.iter().map(|node| node.rdma.get(name).copied().unwrap_or_default()).min().unwrap_or_default();
            let is_pool = share_of(&self.request.knowledge, name) == Some(Share::One);
            wanted.insert(*name, if is_pool { least.min(1) } else { least });
        }
        wanted.extend(self.request.settings.resources.iter().map(|(name, count)| (name.as_str(), *count)));
        wanted.retain(|_, count| *count > 0 && nodes.len() > 1);
        wanted
    }

    fn image(&self, nodes: &[&Node]) -> String {
        let Request { settings, knowledge, image_mirror, .. } = self.request;
        let offers = |pattern: &String| nodes.iter().flat_map(|node| node.rdma.keys()).any(|name| glob(pattern, name));
        let usual = knowledge.verify.images.iter().rfind(|it| it.for_resource.as_ref().is_none_or(offers));
        let image = settings.image.as_deref().or(usual.map(|it| it.image.as_str())).unwrap_or_default();
        mirrored(image_mirror, image).unwrap_or_else(|| image.to_owned())
    }
}

#[cfg(test)]
mod tests {
    #[test]
    fn nothing_in_the_script_would_be_expanded() {
        assert!(!super::SCRIPT.contains('$'));
    }
}
