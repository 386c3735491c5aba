use std::collections::BTreeMap;

use bringup_model::{Json, did_you_mean, kinds};
use bringup_plan::{ItemId, Presence, Reference};

use super::Check;
use crate::findings::{Findings, warn_if};
use crate::forecast::Forecast;

bringup_model::rule! {
    /// Objects go into a namespace that neither the cluster nor the stack has.
    ///
    /// ## Why it matters
    /// The API server refuses these objects. bringup creates only a component's own `namespace`, so that a typo doesn't
    /// create a new one.
    ///
    /// ## What to do
    /// Add the Namespace to the stack, or make it the component's `namespace`.
    pub MISSING_NAMESPACE = "missing-namespace"
}

pub(super) static CHECK: Check = Check::new(check);

fn check(forecast: &Forecast, findings: &mut Findings) {
    let plan = forecast.plan;
    let mut residents: BTreeMap<&str, Vec<ItemId>> = BTreeMap::new();
    for (id, item) in
        forecast.written().filter(|(_, item)| item.resource.is_some() || plan.apis.preferred(&item.key.kind).is_none())
    {
        if let Some(name) = item.namespace() {
            residents.entry(name).or_default().push(id);
        }
    }
    for (name, ids) in residents {
        let reference = Reference {
            target: kinds::NAMESPACE.named(None, name),
            path: "metadata.namespace".into(),
            is_optional: false,
        };
        if !matches!(plan.facts.namespace(name), Presence::Absent) || plan.provider(&reference, ids[0]).is_some() {
            continue;
        }
        let makers = forecast.empowered("create", &kinds::NAMESPACE).into_iter();
        let mut elsewhere =
            makers.filter(|(_, maker)| maker.namespace() != Some(name) && !forecast.is_known_operator(maker));
        let doubt = elsewhere
            .next()
            .map(|(_, maker)| format!("{} has permission to create it", maker.key))
            .or_else(|| forecast.opaque_part());
        let help = did_you_mean(name, forecast.objects(&kinds::NAMESPACE, None).into_iter().map(Json::name));
        let finding = MISSING_NAMESPACE
            .error(format!(
                "the namespace `{name}` of {} is not found, and the stack doesn't create it",
                plan.items[ids[0]].key
            ))
            .help(help.unwrap_or_else(|| {
                "add the Namespace to the stack, or make it the component's `namespace`".to_owned()
            }));
        let finding = warn_if(finding, doubt);
        ids.into_iter().for_each(|id| findings.add_by_cause(name.to_owned(), id, &reference.path, finding.clone()));
    }
}
