//! Which nodes a node selector and required node affinity take. Taints and capacity aren't considered.

use bringup_model::{Json, Requirement, Selector};
use serde_json::Value;

/// Any one of its ways must hold.
#[derive(Debug)]
pub struct NodeSelection(Vec<Way>);

/// One term of the affinity, with the node selector in it.
#[derive(Debug)]
struct Way {
    labels: Vec<Requirement>,
    name: Vec<Requirement>,
}

pub(crate) fn required_terms(pod_spec: &Value) -> &[Value] {
    pod_spec.items("affinity.nodeAffinity.requiredDuringSchedulingIgnoredDuringExecution.nodeSelectorTerms")
}

impl NodeSelection {
    pub(crate) fn of(pod_spec: &Value) -> Self {
        Self::new(Selector::of_labels(&pod_spec["nodeSelector"]), required_terms(pod_spec))
    }

    pub fn new(selector: Selector, terms: &[Value]) -> Self {
        if terms.is_empty() {
            return Self(vec![Way { labels: selector.0, name: Vec::new() }]);
        }
        let way = |term: &Value| {
            let own = Selector::of(term).0;
            let name: Vec<_> = term.items("matchFields").iter().map(Requirement::of).collect();
            // An empty term takes no node, unlike an empty label selector.
            (!own.is_empty() || !name.is_empty()).then(|| Way { labels: [selector.0.clone(), own].concat(), name })
        };
        Self(terms.iter().filter_map(way).collect())
    }

    pub fn takes(&self, node: &Value) -> bool {
        self.0.iter().any(|way| way.unmet(node).next().is_none())
    }

    /// For each way, the requirements that the node doesn't meet.
    pub(crate) fn unmet(&self, node: &Value) -> Vec<Vec<Requirement>> {
        self.0.iter().map(|way| way.unmet(node).cloned().collect()).collect()
    }
}

impl Way {
    fn unmet(&self, node: &Value) -> impl Iterator<Item = &Requirement> {
        let labels = self.labels.iter().filter(|it| !it.accepts(node.label(&it.key)));
        labels.chain(self.name.iter().filter(|it| !it.accepts(Some(node.name()))))
    }
}
