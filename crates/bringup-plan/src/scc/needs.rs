//! What a pod needs beyond the default SCC, and so which grants are read.

use std::collections::BTreeSet;

use bringup_knowledge::{Knowledge, SccPolicy};
use bringup_model::{Json, Object, Stack, kinds};
use serde_json::Value;

use super::SCC;
use super::fit::{Misfit, misfits};
use crate::{Facts, PodTemplate, Query};

const REQUIRED_SCC: &str = "openshift.io/required-scc";

pub fn policy<'a>(facts: &Facts, knowledge: &'a Knowledge) -> Option<&'a SccPolicy> {
    facts.platform(knowledge)?.1.scc.as_ref()
}

/// What the default SCC doesn't allow in a pod that a controller will create.
pub fn beyond_default(object: &Object, policy: &SccPolicy, namespace: &Value) -> Vec<Misfit> {
    let Some(template) = PodTemplate::of(&object.body) else { return Vec::new() };
    let is_exempt = policy.exempt_namespaces.iter().any(|it| object.namespace() == Some(it))
        || matches!(namespace.label("openshift.io/run-level"), Some("0" | "1"));
    // A bare pod is admitted on the rights of whoever creates it, too.
    if is_exempt || object.is(&kinds::POD) {
        return Vec::new();
    }
    let mut found = misfits(template, &policy.default, namespace);
    // Everyone may use the versions of `restricted`.
    if let Some(name) = required(template).filter(|name| !name.starts_with("restricted-v")) {
        found.push(Misfit {
            path: template.path("metadata.annotations").key(REQUIRED_SCC),
            what: format!("the SCC `{name}`"),
        });
    }
    found
}

/// The only SCC that admission will try.
pub fn required(template: PodTemplate<'_>) -> Option<&str> {
    template.path("metadata.annotations").key(REQUIRED_SCC).find(template.owner).as_str()
}

/// The SCCs and their grants, if some pod needs more than the default.
pub(crate) fn wanted(stack: &Stack, facts: &Facts, knowledge: &Knowledge) -> BTreeSet<Query> {
    let Some(policy) = policy(facts, knowledge) else { return BTreeSet::new() };
    let objects = stack.components.iter().flat_map(|component| &component.objects);
    let needy = objects.filter(|object| !beyond_default(object, policy, &Value::Null).is_empty());
    needy.flat_map(|object| queries(object.namespace())).collect()
}

pub fn queries(namespace: Option<&str>) -> impl Iterator<Item = Query> {
    let whole = [&SCC, &kinds::CLUSTER_ROLE, &kinds::CLUSTER_ROLE_BINDING].map(|kind| Query::all(kind, None));
    whole.into_iter().chain([&kinds::ROLE, &kinds::ROLE_BINDING].map(|kind| Query::all(kind, namespace)))
}
