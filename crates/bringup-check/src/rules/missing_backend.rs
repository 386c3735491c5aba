use bringup_model::{Apis, FieldPath, GroupKind, Json, ObjectKey, kinds};
use bringup_plan::webhook::service_of;
use bringup_plan::{Item, ItemId, Presence, Query, Reference, rule_allows};
use serde_json::Value;

use super::Check;
use super::dead_webhook::{pods_of, selected};
use crate::findings::{Findings, warn_if};
use crate::forecast::Forecast;

bringup_model::rule! {
    /// A webhook or an APIService of the stack leads to a Service that doesn't exist, or that selects no pod.
    ///
    /// ## Why it matters
    /// A fail-closed webhook then refuses everything that it matches, for the whole cluster, and an APIService never
    /// becomes available. The usual cause is a namespace that was changed for the Service but not in `clientConfig`.
    ///
    /// ## What to do
    /// Correct the Service's name, namespace or selector, or add it and its workload to the stack.
    pub MISSING_BACKEND = "missing-backend"
}

pub(super) static CHECK: Check = Check::new(check).reading(wanted);

/// Each Service that the item registers, with whether the install fails without it.
pub(super) fn services(forecast: &Forecast, item: &Item) -> Vec<(FieldPath, ObjectKey, bool)> {
    let pattern = if item.is(&kinds::MUTATING_WEBHOOKS) || item.is(&kinds::VALIDATING_WEBHOOKS) {
        "webhooks[*]"
    } else if item.is(&kinds::API_SERVICE) {
        "spec"
    } else if item.is(&kinds::CRD) {
        "spec.conversion.webhook"
    } else {
        return Vec::new();
    };
    let is_converted = || {
        let stored = item.items("spec.versions").iter().find(|version| version.is_true("storage"));
        let mut instances = forecast.plan.items.of_kind(&GroupKind::defined_by(&item.body));
        instances.any(|(_, it)| stored.is_some_and(|stored| stored["name"] != it.version()))
    };
    let registration = |(path, entry): (FieldPath, &Value)| {
        let path = if entry.has("clientConfig") { path.key("clientConfig") } else { path };
        let is_needed = if item.is(&kinds::CRD) { is_converted() } else { entry["failurePolicy"] != "Ignore" };
        Some((path.key("service"), service_of(path.find(&item.body))?, is_needed))
    };
    FieldPath::from(pattern).expand(&item.body).into_iter().filter_map(registration).collect()
}

fn wanted(forecast: &Forecast) -> Vec<Query> {
    let all = forecast.written().flat_map(|(_, item)| services(forecast, item));
    let query = |(_, service, _): (_, ObjectKey, _)| match forecast.object(&service) {
        Some(_) if !forecast.plan.backends_of(&service).is_empty() => None,
        Some(body) => pods_of(body),
        None => Some(Query::one(&service)),
    };
    all.filter_map(query).collect()
}

/// Whether a workload has most of the selector's labels, and may give its pods the others, as an elected leader does.
fn may_label_itself(forecast: &Forecast, service: &Value) -> bool {
    let plan = forecast.plan;
    let mut neighbours = plan.items.workloads().filter(|(_, item, _)| item.namespace() == service.namespace());
    neighbours.any(|(id, _, template)| {
        let labels = template.labels();
        let (set, unset): (Vec<_>, Vec<_>) =
            service.entries("spec.selector").partition(|(key, _)| !labels[key].is_null());
        set.len() >= unset.len()
            && set.iter().all(|(key, value)| labels[key] == **value)
            && plan.grants.rules(&plan.items, id).iter().any(|rule| rule_allows(rule, "patch", "", "pods"))
    })
}

/// What is wrong with a Service that the item registers, and any reason to doubt it.
fn fault(forecast: &Forecast, id: ItemId, reference: &Reference) -> Option<(&'static str, Option<String>)> {
    let (plan, service) = (forecast.plan, &reference.target);
    let Some(body) = forecast.object(service) else {
        return match forecast.presence(service) {
            _ if plan.provider(reference, id).is_some() => None,
            Presence::Absent => {
                Some(("which is not found in the cluster or the stack", forecast.supplier_of(service, id)))
            }
            _ if forecast.is_assumed() => {
                Some(("which is not in the stack", Some("the cluster may have it already".to_owned())))
            }
            _ => None,
        };
    };
    let are_pods_known = forecast.has_read(&pods_of(body)?)
        || matches!(plan.facts.namespace(body.namespace().unwrap_or_default()), Presence::Absent);
    let has_pods = !plan.backends_of(service).is_empty() || !selected(forecast, body).is_empty();
    if !are_pods_known || has_pods || may_label_itself(forecast, body) {
        return None;
    }
    let has_operator = |(_, it): &(_, &Item)| {
        it.owner() == plan.items[id].owner()
            && !Apis::is_builtin(&it.key.kind)
            && !plan.controllers_of(&it.key.kind).is_empty()
    };
    let doubt = match plan.items.active().find(has_operator) {
        Some((_, operand)) => Some(format!("an operator may start such pods for {}", operand.key)),
        None => forecast.supplier_of(&kinds::DEPLOYMENT.named(service.namespace(), &service.name), id),
    };
    Some(("whose selector matches no pod, so it will have no endpoints", doubt))
}

fn check(forecast: &Forecast, findings: &mut Findings) {
    let plan = forecast.plan;
    for (id, item) in forecast.written() {
        for (path, service, is_needed) in services(forecast, item) {
            let reference = Reference { target: service.clone(), path: path.clone(), is_optional: false };
            let Some((fault, doubt)) = fault(forecast, id, &reference) else { continue };
            let doubt = doubt.or_else(|| (!is_needed).then(|| "the install doesn't depend on this backend".to_owned()));
            let consequence = if item.is(&kinds::API_SERVICE) {
                "it will never be Available"
            } else {
                "requests will fail with \"failed calling webhook\""
            };
            let namesake =
                plan.items.of_kind(&kinds::SERVICE).find(|(_, it)| it.key.name == service.name && it.key != service);
            let mut finding =
                MISSING_BACKEND.error(format!("{} is served by {service}, {fault}", item.key)).note(consequence);
            finding.help = namesake.map(|(_, it)| format!("the stack has {}, in another namespace", it.key));
            findings.add_by_cause(service.to_string(), id, path, warn_if(finding, doubt));
        }
    }
}
