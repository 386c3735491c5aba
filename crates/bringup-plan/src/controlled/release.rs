//! Whether Flux upgrades a release. It goes by the chart's version and the values, and never by what they render.

use std::collections::BTreeMap;

use bringup_model::{Json, ObjectKey};
use serde_json::Value;

use crate::PlanData;
use crate::release::history::{History, deployed_revision};
use crate::release::placed_objects;

/// The objects of the releases that are upgraded, as their records have them.
pub(super) type Recorded = BTreeMap<ObjectKey, Value>;

pub(super) fn compare(plan: &mut PlanData) -> Recorded {
    let mut recorded = Recorded::new();
    for (index, component) in plan.stack.components.iter().enumerate() {
        let (Some(release), Some(state)) = (&component.release, plan.releases.get_mut(&index)) else { continue };
        let history = History::of(&plan.facts, release.records_namespace(), &release.name);
        let Some(record) = history.current() else { continue };
        let Some(own) = plan.stack.deployment_of(&component.name).map(|it| &it.object) else { continue };
        let is_edited = plan.facts.store.get(&own.key).is_some_and(|live| {
            ["spec.postRenderers", "spec.commonMetadata"].iter().any(|field| live.at(field) != own.at(field))
        });
        state.is_changed =
            !own.is_true("spec.suspend") && (is_edited || !deployed_revision(record).has_inputs_of(release));
        let objects = state.is_changed.then(|| placed_objects(record, &release.namespace, &plan.apis)).flatten();
        recorded.extend(objects.into_iter().flatten().filter(|it| it.hook().is_none()).map(|it| (it.key, it.body)));
    }
    recorded
}
