//! Whether a release needs a new revision.

use std::collections::BTreeMap;

use bringup_model::{FieldPath, Hook, Json, Release, Role, Stack, type_chart_metadata, yaml};
use serde_json::Value;

use crate::inventory::ReleaseName;
use crate::release;
use crate::release::history::{self, History};
use crate::release::{ReleaseState, decode, objects, records, revision_of};
use crate::rules::{owned_by_another_tool, release_pending};
use crate::{Item, PlanData, assemble, ownership, remedies};

/// The labels of a record's Secret that are not the user's.
const HELMS_LABELS: [&str; 6] = ["name", "owner", "status", "version", "createdAt", "modifiedAt"];

/// A chart that reads its revision comes out otherwise as the next one, which is no reason to make a next one. So where
/// it comes out as recorded when it is rendered as the deployed revision, those objects count.
pub(crate) fn keep_unchanged(stack: &mut Stack, compared: impl FnOnce(Stack) -> PlanData) {
    let mut others = Vec::new();
    for (index, component) in stack.components.iter_mut().enumerate() {
        let as_deployed = component.release.as_mut().and_then(|release| release.objects_as_deployed.take());
        let next = || component.objects.iter().map(|it| &it.body);
        others.extend(as_deployed.filter(|all| all.iter().map(|it| &it.body).ne(next())).map(|all| (index, all)));
    }
    if others.is_empty() {
        return;
    }
    let mut trial = stack.clone();
    others.iter().for_each(|(index, objects)| trial.components[*index].objects.clone_from(objects));
    let trial = compared(trial);
    for (index, objects) in others.into_iter().filter(|(index, _)| !trial.releases[index].is_changed) {
        stack.components[index].objects = objects;
    }
}

pub(crate) fn compare(plan: &mut PlanData) {
    let mut states = BTreeMap::new();
    for (index, component) in plan.stack.components.iter().enumerate() {
        let Some(release) = &component.release else { continue };
        let newest = records(&plan.facts, release.records_namespace(), &release.name).pop();
        let history = History::of(&plan.facts, release.records_namespace(), &release.name);
        let current = history.current();
        let is_same = current.is_some_and(|record| {
            history::deployed_revision(record).has_inputs_of(release) && has_same_objects(plan, index, release, record)
        });
        // A release that is adopted from another gets a revision, whose record then names this stack.
        let chart = release.metadata.text("name");
        let is_same = is_same
            && !(plan.options.adopt && ownership::release_owner(plan, &ReleaseName::of(release), chart).is_some());
        plan.findings.extend(newest.and_then(|newest| release_pending::report(component, newest)));
        plan.findings.extend(owned_by_another_tool::report_release(plan, component).filter(|_| !is_same));
        let labels = history.secrets.last().into_iter().flat_map(|secret| secret.entries("metadata.labels"));
        let labels = labels.filter(|(key, _)| !HELMS_LABELS.contains(&key.as_str()));
        let is_installed = history.is_installed();
        let failed = history.secrets.iter().filter(|_| !is_installed).filter_map(|secret| objects(&decode(secret)?));
        let state = ReleaseState {
            is_installed,
            is_changed: !is_same,
            is_unreadable: current.is_some_and(is_unreadable),
            revision: newest.map_or(0, revision_of),
            chart_version: history.newest.as_ref().and_then(|it| it.text("chart.metadata.version")).map(str::to_owned),
            next: history.next(),
            attempted_hooks: failed
                .flatten()
                .filter(|it| it.hook().is_some())
                .map(|it| (it.key.kind.clone(), it.key.name.clone()))
                .collect(),
            first_deployed: history.newest.as_ref().and_then(|it| it.text("info.first_deployed")).map(str::to_owned),
            labels: labels.map(|(key, value)| (key.clone(), value.clone())).collect(),
        };
        states.insert(index, state);
    }
    plan.releases = states;
}

/// An older bringup stored `Chart.yaml` as it was written.
fn is_unreadable(record: &Value) -> bool {
    let mut metadata = record.at("chart.metadata").clone();
    type_chart_metadata(&mut metadata);
    metadata != *record.at("chart.metadata")
}

fn has_same_objects(plan: &PlanData, component: usize, release: &Release, record: &Value) -> bool {
    let hooks: Vec<&str> = record.items("hooks").iter().map(|hook| hook.text_or_empty("manifest")).collect();
    let own_hooks =
        release::recorded(plan, component).filter(|item| item.hook().is_some()).map(|item| yaml::emit(&item.body));
    if record["manifest"] == release::manifest(plan, component) && own_hooks.eq(hooks.iter().copied()) {
        return true;
    }
    // Helm wrote it, in the chart's own layout and without remedies, or a hook has something random in it.
    let Some(stored) = objects(record) else { return false };
    let comparable = |mut body: Value| {
        FieldPath::from("metadata.namespace").remove(&mut body);
        if Hook::of(&body).is_some() { release.without_random_fields(body) } else { body }
    };
    let is_in_manifest =
        |item: &&Item| item.components.contains(&component) && item.role != Role::ChartCrd && item.origin.is_written();
    let mut ours: Vec<(Value, &Item)> = plan
        .items
        .iter()
        .map(|(_, item)| item)
        .filter(is_in_manifest)
        .map(|item| (comparable(item.body.clone()), item))
        .collect();
    for mut object in stored {
        assemble::drop_server_fields(&mut object);
        let body = comparable(remedies::mended(plan, &object).0.unwrap_or(object.body));
        let Some(position) = ours.iter().position(|(own, _)| *own == body) else { return false };
        ours.swap_remove(position);
    }
    ours.iter().all(|(_, item)| ownership::is_left_out_of_release(plan, item))
}
