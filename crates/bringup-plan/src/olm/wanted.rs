//! What must be read to plan a Subscription, and to follow it.

use bringup_model::{GroupKind, Json, Object, Stack};
use serde_json::Value;

use super::catalog::Package;
use super::{CATALOG_SOURCE, CSV, INSTALL_PLAN, OPERATOR_GROUP, PACKAGE_MANIFEST, SUBSCRIPTION, catalog_of};
use crate::{Facts, Query};

/// OLM copies the CSV of each cluster-wide operator into every namespace, and those copies are large.
pub fn csvs_in(namespace: Option<&str>) -> Query {
    Query::all(&CSV, namespace).with_labels("!olm.copiedFrom")
}

/// For one object of the stack.
pub fn wanted(object: &Object) -> Vec<Query> {
    let namespace = object.namespace();
    if object.is(&OPERATOR_GROUP) {
        vec![Query::all(&OPERATOR_GROUP, namespace)]
    } else if object.is(&SUBSCRIPTION) {
        let catalog = catalog_of(&object.body);
        let by_name = format!("metadata.name={}", object.text_or_empty("spec.name"));
        vec![
            Query::all(&OPERATOR_GROUP, namespace),
            Query::all(&SUBSCRIPTION, namespace),
            csvs_in(namespace),
            Query::all(&CATALOG_SOURCE, catalog.namespace()),
            // A plain get would answer with the package of whichever catalog comes first.
            Query::all(&PACKAGE_MANIFEST, catalog.namespace()).with_fields(by_name),
        ]
    } else {
        Vec::new()
    }
}

/// The valid choices, if a package wasn't found. All packages are many megabytes, so they are read only then.
pub fn wanted_in_doubt(stack: &Stack, facts: &Facts) -> Vec<Query> {
    let objects = || stack.components.iter().flat_map(|component| &component.objects);
    let is_in_doubt = |object: &Object| {
        let catalog = catalog_of(&object.body);
        Package::of(&facts.store, &object.body).is_none()
            && (facts.store.get(&catalog).is_some() || objects().all(|other| other.key != catalog))
    };
    let lists = [&CATALOG_SOURCE, &PACKAGE_MANIFEST].map(|kind| Query::all(kind, None));
    if objects().filter(|object| object.is(&SUBSCRIPTION)).any(is_in_doubt) { lists.into() } else { Vec::new() }
}

/// What the readiness of a live object rests on.
pub fn related(object: &Value) -> Vec<Query> {
    if GroupKind::of(object) != SUBSCRIPTION {
        return Vec::new();
    }
    let namespace = object.namespace();
    let whole = [&SUBSCRIPTION, &OPERATOR_GROUP, &INSTALL_PLAN].map(|kind| Query::all(kind, namespace));
    whole.into_iter().chain([csvs_in(namespace), Query::one(&catalog_of(object))]).collect()
}
