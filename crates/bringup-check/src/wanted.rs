//! The facts that the checks need beyond those of planning.

use std::collections::BTreeSet;

use bringup_model::{GroupKind, Json, kinds};
use bringup_plan::{Plan, Presence, Query};

use super::forecast::Forecast;
use super::{Answers, rules};

/// What is still to be read, given what was read and answered so far.
pub fn wanted(plan: &Plan, answers: &Answers) -> Vec<Query> {
    let forecast = Forecast::new(plan, answers);
    let mut queries = BTreeSet::new();
    let mut whole = Vec::new();
    if forecast.written().next().is_some() {
        whole.extend([&kinds::MUTATING_WEBHOOKS, &kinds::VALIDATING_WEBHOOKS]);
        whole.extend([&kinds::ADMISSION_POLICY, &kinds::ADMISSION_POLICY_BINDING]);
    }
    let mut namespaces: BTreeSet<_> = forecast.written().filter_map(|(_, item)| item.namespace()).collect();
    if forecast.written_pods().next().is_some() {
        whole.push(&kinds::PRIORITY_CLASS);
        namespaces.extend(forecast.stand_in());
        let equipping = plan.knowledge.kinds.iter().filter(|(_, facts)| !facts.node_resources.is_empty());
        queries.extend(equipping.map(|(kind, _)| Query::all(&GroupKind::parse(kind), None)));
    }
    queries.extend(whole.into_iter().map(|kind| Query::all(kind, None)));
    for namespace in namespaces {
        queries.extend([&kinds::RESOURCE_QUOTA, &kinds::LIMIT_RANGE].map(|kind| Query::all(kind, Some(namespace))));
    }
    queries.extend(rules::wanted(&forecast));

    let facts = &plan.facts;
    let is_open = |query: &Query| {
        let is_known = match &query.name {
            Some(name) => {
                !matches!(facts.presence(&query.kind.named(query.namespace.as_deref(), name)), Presence::Unknown)
            }
            None => !query.is_filtered() && facts.store.covers(&query.kind, query.namespace.as_deref()),
        };
        let is_void = query.namespace.as_deref().is_some_and(|name| matches!(facts.namespace(name), Presence::Absent));
        !is_known && !is_void && !answers.read.contains(query) && !facts.unread.contains_key(query)
    };
    queries.into_iter().filter(is_open).collect()
}
