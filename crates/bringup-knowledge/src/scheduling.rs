//! Where a kind describes pods, and says on which nodes they run.

use bringup_model::{Apis, FieldPath, GroupKind, Json, glob};
use serde::Deserialize;
use serde_json::Value;

use crate::Knowledge;

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields, rename_all = "camelCase")]
pub struct SchedulingFields {
    /// The paths of its pod specs.
    pub pods: Vec<String>,
    pub nodes: Nodes,
    /// The paths of such fields outside a pod spec.
    pub node_selector: Option<String>,
    pub tolerations: Option<String>,
    /// The tolerations that hold while the kind's own list is absent.
    pub implied: Vec<Value>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "camelCase")]
pub enum Nodes {
    #[default]
    System,
    Gpu,
    /// Both pools' tolerations, and no selector.
    All,
    Unchanged,
}

impl Knowledge {
    /// Whether what has the shape of a pod in a custom resource of this kind is meant to become one.
    pub fn may_embed_pods(&self, kind: &GroupKind) -> bool {
        let name = kind.to_string();
        !Apis::is_builtin(kind) && !self.podless_kinds.iter().any(|pattern| glob(pattern, &name))
    }
}

/// The maps in a custom resource that have the shape of a pod's spec.
pub fn pod_specs(object: &Value) -> Vec<(FieldPath, &Value)> {
    let mut found = Vec::new();
    collect(&object["spec"], &"spec".into(), &mut found);
    found
}

fn collect<'a>(value: &'a Value, path: &FieldPath, found: &mut Vec<(FieldPath, &'a Value)>) {
    if is_pod_spec(value) {
        return found.push((path.clone(), value));
    }
    let is_nested = |it: &Value| it.is_object() || it.is_array();
    for (key, inner) in value.entries("").filter(|(_, it)| is_nested(it)) {
        collect(inner, &path.key(key), found);
    }
    for (index, inner) in value.items("").iter().enumerate().filter(|(_, it)| is_nested(it)) {
        collect(inner, &path.index(index), found);
    }
}

/// A policy's pattern has the same shape, with wildcards for names.
fn is_pod_spec(value: &Value) -> bool {
    let is_container = |container: &Value| {
        let mut names = ["name", "image"].into_iter().filter_map(|field| container.text(field)).peekable();
        names.peek().is_some() && names.all(|name| !name.contains(['*', '?', '{', '|', '!', ' ']))
    };
    let containers = value.items("containers");
    containers.iter().any(|it| it.has("image")) && containers.iter().all(is_container)
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn a_pod_is_found_at_any_depth_and_a_pattern_is_none() {
        let pod = json!({"containers": [{"name": "main", "image": "a:1"}]});
        let object = json!({"spec": {
            "groups": [{"template": {"spec": pod}}],
            "predictor": pod,
            "pattern": {"spec": {"containers": [{"name": "*", "image": "registry.example/*"}]}},
            "limits": {"containers": [{"name": "main"}]},
        }, "status": {"last": pod}});
        let paths: Vec<_> = pod_specs(&object).into_iter().map(|(path, _)| path.to_string()).collect();
        assert_eq!(paths, ["spec.groups[0].template.spec", "spec.predictor"]);
    }
}
