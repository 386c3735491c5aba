use bringup_model::{FieldPath, Json, ObjectKey, kinds};

use crate::check::outlook::Outlook;
use crate::check::report::{Report, doubted};
use crate::webhook::service_of;
use crate::{Item, Presence, Query, Reference};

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

/// Each Service that the item registers, with whether the install fails without it.
fn services(outlook: &Outlook, item: &Item) -> Vec<(FieldPath, ObjectKey, bool)> {
    let is_webhook = item.is(&kinds::MUTATING_WEBHOOKS) || item.is(&kinds::VALIDATING_WEBHOOKS);
    let pattern = match () {
        () if is_webhook => "webhooks[*]",
        () if item.is(&kinds::API_SERVICE) => "spec",
        () if item.is(&kinds::CRD) => "spec.conversion.webhook",
        () => return Vec::new(),
    };
    let is_converted = || {
        let stored = item.items("spec.versions").iter().find(|version| version.is_true("storage"));
        let mut instances = outlook.plan.items.of_kind(&bringup_model::GroupKind::defined_by(&item.body));
        instances.any(|(_, it)| stored.is_some_and(|stored| stored["name"] != it.version()))
    };
    let registration = |(path, entry): (FieldPath, &serde_json::Value)| {
        let path = if entry.has("clientConfig") { path.key("clientConfig") } else { path };
        let is_needed = if item.is(&kinds::CRD) { is_converted() } else { entry["failurePolicy"] != "Ignore" };
        Some((path.key("service"), service_of(path.find(&item.body))?, is_needed))
    };
    FieldPath::from(pattern).expand(&item.body).into_iter().filter_map(registration).collect()
}

pub(super) fn wanted(outlook: &Outlook) -> Vec<Query> {
    let all = outlook.written().flat_map(|(_, item)| services(outlook, item));
    let query = |(_, service, _): (_, ObjectKey, _)| match outlook.object(&service) {
        Some(_) if !outlook.plan.backends_of(&service).is_empty() => None,
        Some(body) => super::dead_webhook::pods_of(body),
        None => Some(Query::one(&service)),
    };
    all.filter_map(query).collect()
}

pub(super) fn check(outlook: &Outlook, report: &mut Report) {
    let plan = outlook.plan;
    for (id, item) in outlook.written() {
        for (path, service, is_needed) in services(outlook, item) {
            let reference = Reference { target: service.clone(), path: path.clone(), is_optional: false };
            let (fault, is_certain, doubt) = match outlook.object(&service) {
                Some(body) => {
                    let Some(pods) = super::dead_webhook::pods_of(body) else { continue };
                    let is_certain = outlook.has_read(&pods)
                        || matches!(plan.facts.namespace(body.namespace().unwrap_or_default()), Presence::Absent);
                    if !is_certain
                        || !plan.backends_of(&service).is_empty()
                        || !super::dead_webhook::selected(outlook, body).is_empty()
                    {
                        continue;
                    }
                    let has_operator = |(_, it): &(_, &Item)| {
                        it.owner() == item.owner()
                            && !bringup_model::Apis::is_builtin(&it.key.kind)
                            && !plan.controllers_of(&it.key.kind).is_empty()
                    };
                    let operand = plan
                        .items
                        .active()
                        .find(has_operator)
                        .map(|(_, it)| format!("an operator may start such pods for {}", it.key));
                    let makers = outlook.supplier_of(&kinds::DEPLOYMENT.named(service.namespace(), &service.name), id);
                    ("whose selector matches no pod, so it will have no endpoints", true, operand.or(makers))
                }
                None if plan.provider(&reference, id).is_some() => continue,
                None => match outlook.presence(&service) {
                    Presence::Absent => {
                        ("which is not found in the cluster or the stack", true, outlook.supplier_of(&service, id))
                    }
                    _ if outlook.is_assumed() => ("which is not in the stack", false, None),
                    _ => continue,
                },
            };
            let doubt = doubt
                .or_else(|| (!is_certain).then(|| "the cluster may have it already".to_owned()))
                .or_else(|| (!is_needed).then(|| "the install doesn't depend on its answers".to_owned()));
            let namesake =
                plan.items.of_kind(&kinds::SERVICE).find(|(_, it)| it.key.name == service.name && it.key != service);
            let mut finding = MISSING_BACKEND.error(format!("{} is served by {service}, {fault}", item.key));
            finding.notes.push(
                if item.is(&kinds::API_SERVICE) {
                    "it will never be Available"
                } else {
                    "requests will end in \"failed calling webhook\""
                }
                .to_owned(),
            );
            finding.help = namesake.map(|(_, it)| format!("the stack has {}, in another namespace", it.key));
            report.share(service.to_string(), id, path, doubted(finding, doubt));
        }
    }
}
