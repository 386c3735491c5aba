use std::collections::BTreeSet;

use bringup_model::{Finding, Json, Severity, quoted_list};

use bringup_plan::{FactSource, Plan};

bringup_model::rule! {
    /// Nothing is known to provide a kind, but it may come from an operator whose OLM package can't be read.
    ///
    /// ## Why it matters
    /// A package can't be read without a cluster, before its catalog is installed, or without permission to list
    /// PackageManifests. bringup installs the operator, and then waits for the kind.
    ///
    /// ## What to do
    /// If the operator does provide the kind, list it under the component's `provides`. If not, add its CRD to the
    /// stack.
    pub KIND_OF_UNREAD_PACKAGE = "kind-of-unread-package"
}

pub(crate) fn find(plan: &Plan) -> Vec<Finding> {
    // Without a cluster no package can be read, so there is nothing that its user could do about it.
    let severity = if plan.facts.source == FactSource::Assumed { Severity::Note } else { Severity::Warning };
    let mut seen = BTreeSet::new();
    let mut findings = Vec::new();
    for (_, item) in plan.items.active().filter(|(_, item)| item.resource.is_none() && seen.insert(&item.key.kind)) {
        let kind = &item.key.kind;
        let possible = plan.possible_sources(kind);
        if !possible.is_empty() && plan.known_kind_source(kind, item.version()).is_none() {
            let packages = quoted_list(possible.iter().map(|id| plan.items[*id].text_or_empty("spec.name")));
            let finding = KIND_OF_UNREAD_PACKAGE
                .finding(severity, format!("nothing is known to serve the kind {kind}"))
                .at(item, "kind", "")
                .note(format!("bringup will wait for the kind, since it can't read which kinds come with {packages}"))
                .help(format!("if the operator does provide `{kind}`, list it under that component's `provides`"));
            findings.push(finding);
        }
    }
    findings
}
