use bringup_model::{FieldPath, GroupKind, Json, ObjectKey};
use bringup_plan::supply::Suppliers;
use bringup_plan::{Item, Presence, Query, Reference};

use super::Check;
use super::missing_backend::services;
use crate::findings::{Findings, warn_if};
use crate::forecast::Forecast;

bringup_model::rule! {
    /// A webhook, an APIService or a CRD asks for its CA bundle from an object that doesn't exist.
    ///
    /// ## Why it matters
    /// The injector says so only in its own log. The API server can't trust the backend, and a fail-closed webhook
    /// refuses everything that it matches. The usual cause is a Certificate that moved to another namespace.
    ///
    /// ## What to do
    /// Correct the namespace and the name in the annotation.
    pub MISSING_CA_SOURCE = "missing-ca-source"
}

pub(super) static CHECK: Check = Check::new(check).reading(wanted);

fn sources(forecast: &Forecast, item: &Item) -> Vec<Reference> {
    let annotations = forecast.plan.knowledge.operators.values().flat_map(|operator| &operator.injects_ca);
    let source = |(annotation, kind): (&String, &String)| {
        let (namespace, name) = item.annotation(annotation)?.split_once('/')?;
        let target = GroupKind::parse(kind).named(Some(namespace), name);
        Some(Reference { target, path: FieldPath::from("metadata.annotations").key(annotation), is_optional: false })
    };
    annotations.filter_map(source).collect()
}

fn wanted(forecast: &Forecast) -> Vec<Query> {
    let all = forecast.written().flat_map(|(_, item)| sources(forecast, item));
    all.filter(|it| !forecast.plan.shipped.contains(&it.target)).map(|it| Query::one(&it.target)).collect()
}

fn check(forecast: &Forecast, findings: &mut Findings) {
    let plan = forecast.plan;
    for (id, item) in forecast.written() {
        for source in sources(forecast, item).into_iter().filter(|it| plan.provider(it, id).is_none()) {
            let (target, registrations) = (&source.target, services(forecast, item));
            let is_namesake = |key: &&ObjectKey| key.kind == target.kind && key.name == target.name && *key != target;
            let namesake = plan.shipped.iter().find(is_namesake);
            let has_bundle = |path: &FieldPath| path.parent().find(&item.body).has("caBundle");
            let doubt = match forecast.presence(target) {
                _ if registrations.iter().all(|(path, ..)| has_bundle(path)) => continue,
                _ if Suppliers(plan).is_told_to_make(target) => continue,
                Presence::Absent if registrations.iter().any(|(.., is_needed)| *is_needed) => {
                    forecast.supplier_of(target, id)
                }
                Presence::Absent => Some("the install doesn't depend on this backend".to_owned()),
                Presence::Unknown if namesake.is_some() => Some("the cluster may have it already".to_owned()),
                _ => continue,
            };
            let finding =
                MISSING_CA_SOURCE.error(format!("{} takes its CA from {target}, which is not found", item.key));
            let help = namesake.map_or_else(
                || "correct the annotation, or add that object to the stack".to_owned(),
                |key| format!("the stack has {key}, in another namespace"),
            );
            findings.add_by_cause(target.to_string(), id, &source.path, warn_if(finding.help(help), doubt));
        }
    }
}
