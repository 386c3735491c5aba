//! What a cluster's nodes say about the stack that it needs.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet};

use bringup_knowledge::Knowledge;
use bringup_model::{Json, glob};
use serde_json::{Value, json};

use super::Catalog;
use super::catalog::{Choice, Device};
use super::compose::merge;

const INSTANCE_TYPE: &str = "node.kubernetes.io/instance-type";

/// The default stands for no cluster.
#[derive(Default)]
pub struct Survey {
    pub gpu_nodes: usize,
    /// Those that the catalog knows, the commonest first.
    pub models: Vec<String>,
    pub os: Option<String>,
    has_other_models: bool,
    labels: BTreeSet<String>,
    gpus_per_node: Option<u64>,
    gpu_tolerations: Vec<Value>,
    system_tolerations: Vec<Value>,
}

impl Catalog {
    pub fn survey(&self, nodes: &[&Value], knowledge: &Knowledge) -> Survey {
        let model = |node: &Value| {
            let by_type = || {
                let name = node.label(INSTANCE_TYPE)?;
                self.choices.iter().rev().find(|choice| choice.instance_types.iter().any(|it| glob(it, name)))
            };
            match knowledge.node_fact("gpuModel", node) {
                Some(label) => self.named_in("gpu", label),
                None => by_type(),
            }
        };
        let os = |node: &Value| {
            let mut texts = node.text("status.nodeInfo.osImage").into_iter().chain(knowledge.node_fact("os", node));
            texts.find_map(|text| self.named_in("os", text))
        };
        let (gpu, others): (Vec<&Value>, Vec<&Value>) = nodes.iter().partition(|node| {
            knowledge.is_gpu_node(node) || gpu_count(knowledge, node).is_some() || model(node).is_some()
        });
        let names = |choices: Vec<&Choice>| ranked(choices.into_iter().map(|choice| choice.name.clone()));
        let judged = if gpu.is_empty() { &others } else { &gpu };
        let mut workers = others.clone();
        workers.retain(|node| !taints(knowledge, node).any(|it| it.text_or_empty("key").starts_with("node-role.")));
        let hosts = [&workers, &gpu, &others].into_iter().find(|nodes| !nodes.is_empty()).unwrap_or(&others);
        let has_room = hosts.iter().any(|node| taints(knowledge, node).next().is_none());
        Survey {
            gpu_nodes: gpu.len(),
            models: names(gpu.iter().filter_map(|node| model(node)).collect()),
            os: names(judged.iter().filter_map(|node| os(node)).collect()).into_iter().next(),
            has_other_models: gpu.iter().any(|node| model(node).is_none()),
            labels: nodes.iter().flat_map(|node| node.entries("metadata.labels")).map(|(key, _)| key.clone()).collect(),
            gpus_per_node: ranked(gpu.iter().filter_map(|node| gpu_count(knowledge, node))).into_iter().next(),
            gpu_tolerations: tolerations(knowledge, &gpu),
            system_tolerations: if has_room { Vec::new() } else { tolerations(knowledge, hosts) },
        }
    }

    /// The choice whose name is among the words of a text such as `NVIDIA-H100-80GB-HBM3`.
    fn named_in(&self, criterion: &str, text: &str) -> Option<&Choice> {
        let words = format!("-{}-", text.to_lowercase().replace([' ', '_'], "-"));
        let mut choices = self.choices.iter().rev().filter(|choice| choice.criterion == criterion);
        choices.find(|choice| choice.spellings().any(|name| words.contains(&format!("-{name}-"))))
    }
}

fn gpu_count(knowledge: &Knowledge, node: &Value) -> Option<u64> {
    knowledge.gpu_count(node)?.parse().ok().filter(|count| *count > 0)
}

/// Those that keep pods off the node for good.
fn taints<'n>(knowledge: &Knowledge, node: &'n Value) -> impl Iterator<Item = &'n Value> {
    node.items("spec.taints").iter().filter(|taint| {
        taint["effect"] != "PreferNoSchedule"
            && !taint.text_or_empty("key").starts_with("node.kubernetes.io/")
            && !knowledge.is_passing_taint(taint)
    })
}

fn tolerations(knowledge: &Knowledge, nodes: &[&Value]) -> Vec<Value> {
    let taints = nodes.iter().flat_map(|node| taints(knowledge, node));
    let distinct = ranked(taints.map(|taint| ["key", "value", "effect"].map(|field| taint.text_or_empty(field))));
    let toleration = |[key, value, effect]: [&str; 3]| match value {
        "" => json!({"key": key, "operator": "Exists", "effect": effect}),
        _ => json!({"key": key, "value": value, "effect": effect}),
    };
    distinct.into_iter().map(toleration).collect()
}

impl Survey {
    pub(super) fn rules_out(&self, device: &Device) -> bool {
        self.labels.contains(&device.beside) && !self.labels.contains(&device.label)
    }

    /// None, if a requirement would shut some of the nodes out.
    pub(super) fn required_models(&self) -> Vec<String> {
        if self.has_other_models { Vec::new() } else { self.models.clone() }
    }

    /// Adds tolerations, and sets those of the stack's variables that the nodes answer.
    pub(super) fn adapt(&self, stack: &mut Value) {
        for (pool, found) in [("gpu", &self.gpu_tolerations), ("system", &self.system_tolerations)] {
            let known = stack["scheduling"][pool].items("tolerations");
            let covers = |old: &Value, new: &Value| {
                old == new || old["operator"] == "Exists" && ["key", "effect"].iter().all(|it| old[it] == new[it])
            };
            let added: Vec<_> = found.iter().filter(|new| !known.iter().any(|old| covers(old, new))).collect();
            if !added.is_empty() {
                merge(stack, &json!({"scheduling": {pool: {"tolerations": added}}}));
            }
        }
        let nodes = u64::try_from(self.gpu_nodes).ok().filter(|count| *count > 0);
        for (name, found) in [("/vars/gpu_nodes", nodes), ("/vars/gpus_per_node", self.gpus_per_node)] {
            if let (Some(variable), Some(found)) = (stack.pointer_mut(name), found) {
                *variable = found.into();
            }
        }
    }
}

/// Each once, the commonest first.
fn ranked<T: Ord>(items: impl Iterator<Item = T>) -> Vec<T> {
    let mut counts: BTreeMap<T, usize> = BTreeMap::new();
    items.for_each(|item| *counts.entry(item).or_default() += 1);
    let mut counted = Vec::from_iter(counts);
    counted.sort_by_key(|(_, count)| Reverse(*count));
    counted.into_iter().map(|(item, _)| item).collect()
}
