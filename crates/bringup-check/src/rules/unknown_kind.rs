use std::collections::BTreeMap;

use bringup_model::{Finding, Json, did_you_mean, kinds};
use bringup_plan::{Item, ItemId, KindSource};

use super::Check;
use super::{unavailable_api, unserved_api};
use crate::findings::{Findings, warn_if};
use crate::forecast::Forecast;

bringup_model::rule! {
    /// Neither the cluster nor the stack defines an object's kind.
    ///
    /// ## Why it matters
    /// The API server answers "no matches for kind". Without a cluster, or where an operator of the stack may register
    /// the CRD as it runs, this is a warning.
    ///
    /// ## What to do
    /// Add the component that contains the CRD, or turn the object off in its chart's values. If a component registers
    /// the kind at run time, say so, and bringup waits for it:
    ///
    /// ```yaml
    /// - name: operator
    ///   provides: [Widget.example.com]
    /// ```
    pub UNKNOWN_KIND = "unknown-kind"
}

pub(super) static CHECK: Check = Check::new(check);

fn check(forecast: &Forecast, findings: &mut Findings) {
    let plan = forecast.plan;
    let mut is_provided = BTreeMap::new();
    for (id, item) in plan.items.active().filter(|(_, item)| item.resource.is_none()) {
        let kind = &item.key.kind;
        let has_source =
            || matches!(plan.kind_source(kind, item.version()), KindSource::ApiService(_) | KindSource::RunTime { .. });
        if *is_provided.entry((kind, item.version())).or_insert_with(has_source) {
            continue;
        }
        if plan.facts.unavailable_apis.iter().any(|api| api == item.api_version()) {
            findings.add_by_cause(
                item.api_version().to_owned(),
                id,
                "apiVersion",
                unavailable_api::judge(forecast, item),
            );
        } else if let Some(finding) = unserved_api::judge(forecast, item) {
            findings.add_by_cause(format!("{} {kind}", item.api_version()), id, "apiVersion", finding);
        } else {
            findings.add_by_cause(kind.group.to_string(), id, "kind", judge(forecast, item));
        }
    }
}

fn judge(forecast: &Forecast, item: &Item) -> Finding {
    let (plan, kind) = (forecast.plan, &item.key.kind);
    let siblings: Vec<_> = plan.apis.iter().filter(|api| api.kind.group == kind.group).collect();
    let slip = did_you_mean(&kind.kind, siblings.iter().map(|api| &*api.kind.kind));
    // A CRD's group has a dot, so no cluster can have a kind of its own in `apps`.
    let is_certain = !kind.group.contains('.') && (slip.is_some() || !forecast.is_assumed());
    let doubt = if is_certain {
        None
    } else if forecast.is_assumed() {
        Some("the cluster may have its CRD already".to_owned())
    } else {
        possible_crd_source(forecast, item)
    };
    let help = slip.unwrap_or_else(|| match plan.knowledge.operator_of(kind) {
        Some((operator, _)) if plan.stack.gitops.is_some() => {
            format!("add {operator} and its CRDs to the repository, unless it is among what couldn't be followed")
        }
        Some((operator, _)) => format!("add {operator} and its CRDs to the stack, or turn this object off"),
        None => "add its CRD to the stack, or list the kind under the `provides` of the component that registers it"
            .to_owned(),
    });
    let finding = UNKNOWN_KIND
        .error(format!(
            "nothing provides the kind `{}` in `{}`, which {} needs",
            kind.kind,
            item.api_version(),
            item.key
        ))
        .note("no CustomResourceDefinition (CRD) of the stack defines it, and it is not known to be served")
        .help(help);
    warn_if(finding, doubt)
}

/// Why the stack may define the item's kind as it runs. An operator that is known to ship its CRDs has no stand-in but
/// a hook beside the item.
pub(super) fn possible_crd_source(forecast: &Forecast, item: &Item) -> Option<String> {
    let (plan, group) = (forecast.plan, &item.key.kind.group);
    let has_known_source = plan.knowledge.operator_of(&item.key.kind).is_some();
    let able = forecast.empowered("create", &kinds::CRD);
    let is_tied = |(id, maker): &&(ItemId, &Item)| {
        let names_group =
            || plan.grants.rules(&plan.items, *id).iter().any(|rule| rule.texts("apiGroups").any(|it| it == group));
        let is_job = maker.template().is_some_and(|it| it.runs_to_completion());
        is_job && maker.owner() == item.owner() || !has_known_source && names_group()
    };
    let tied = able
        .iter()
        .find(is_tied)
        .map(|(_, it)| format!("{} has permission to create CRDs, and may register this one", it.key));
    let unknown = || able.iter().find(|(_, maker)| !has_known_source && !forecast.is_known_operator(maker));
    let reason = tied.or_else(|| {
        Some(format!("{} has permission to create any CRD, though nothing ties it to this one", unknown()?.1.key))
    });
    reason.or_else(|| forecast.opaque_part())
}
