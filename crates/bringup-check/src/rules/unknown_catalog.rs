use std::collections::BTreeSet;

use bringup_model::{Finding, Json};

use super::unknown_package;
use crate::subscriptions::choose;
use bringup_plan::olm::{CATALOG_SOURCE, catalog_of};
use bringup_plan::{ItemId, Plan, Presence, Reference};

bringup_model::rule! {
    /// A Subscription names a CatalogSource that doesn't exist, or one that it can't see.
    ///
    /// ## Why it matters
    /// OLM accepts the Subscription and never installs it. A Subscription sees the catalogs of its own namespace and of
    /// the global one, which on OpenShift is `openshift-marketplace`. A disconnected cluster often has only its mirrors.
    ///
    /// ## What to do
    /// Correct `source` and `sourceNamespace`, or add the CatalogSource to the stack.
    pub UNKNOWN_CATALOG = "unknown-catalog"
}

pub(crate) fn find(plan: &Plan, id: ItemId) -> Option<Finding> {
    let (item, facts) = (&plan.items[id], &plan.facts);
    let catalog = catalog_of(&item.body);
    let reference = Reference { target: catalog.clone(), path: "spec.source".into(), is_optional: false };
    let is_coming = plan.provider(&reference, id).is_some() || plan.shipped.contains(&catalog);
    if !is_coming && matches!(facts.presence(&catalog), Presence::Absent) {
        // A cluster without OLM has a finding of its own.
        facts.apis.preferred(&CATALOG_SOURCE)?;
        let shipped = plan.items.of_kind(&CATALOG_SOURCE).map(|(_, other)| &other.body);
        let known: Vec<_> = facts.store.list(&CATALOG_SOURCE, None).chain(shipped).collect();
        let finding =
            UNKNOWN_CATALOG.error(format!("there is no catalog `{}` in `{}`", catalog.name, catalog.namespace()?));
        if let Some(namespace) = known.iter().find(|other| other.name() == catalog.name).and_then(|it| it.namespace()) {
            return Some(
                finding.at(item, "spec.sourceNamespace", "").help(format!("its `sourceNamespace` is `{namespace}`")),
            );
        }
        let finding = unknown_package::offered_elsewhere(plan, item).into_iter().fold(finding, Finding::note);
        let names: BTreeSet<&str> = known.iter().map(|other| other.name()).collect();
        let finding = finding.at(item, "spec.source", "");
        return Some(if names.is_empty() {
            finding.help("add the CatalogSource to the stack")
        } else {
            choose(finding, &catalog.name, "the catalogs are", names.iter().copied())
        });
    }
    let namespace = catalog.namespace()?;
    let is_global = plan.knowledge.global_catalog_namespaces.iter().any(|known| known == namespace);
    // Which namespace is the global one is a flag of OLM's own pod.
    (!is_global && item.namespace() != Some(namespace)).then(|| {
        UNKNOWN_CATALOG
            .warning(format!(
                "{} can't see a catalog in `{namespace}`, unless that is OLM's global namespace",
                item.key
            ))
            .at(item, "spec.sourceNamespace", "")
            .help("put the CatalogSource beside the Subscription, or in the global namespace")
    })
}
