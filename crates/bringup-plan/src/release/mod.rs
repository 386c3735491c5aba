//! Helm's release records, so that a chart that bringup installs is a release like any other.

pub(crate) mod history;

use base64::prelude::{BASE64_STANDARD, Engine};
use bringup_model::{
    Apis, DeletePolicy, Hook, HookEvent, Json, Object, Origin, Role, Source, kinds, read_objects, type_chart_metadata,
    yaml,
};
use flate2::Compression;
use serde_json::{Value, json};

pub use self::history::{deployed, history};
use crate::inventory::MANAGED;
use crate::packing::{gunzip, gzip};
pub use crate::plan::ReleaseState;
use crate::{Facts, Item, PlanData, Query};

/// How many revisions Helm keeps by default.
pub const HISTORY: i64 = 10;
/// What a Secret may hold.
pub const MAX_RECORD_BYTES: usize = 1 << 20;

/// Reads the revisions that still matter. The newest is never superseded.
pub fn query(namespace: &str, name: &str) -> Query {
    Query::all(&kinds::SECRET, Some(namespace)).with_labels(format!("owner=helm,name={name},status!=superseded"))
}

fn record_name(release: &str, revision: i64) -> String {
    format!("sh.helm.release.v1.{release}.v{revision}")
}

pub fn revision_of(secret: &Value) -> i64 {
    secret.label("version").and_then(|text| text.parse().ok()).unwrap_or_default()
}

/// The Secrets of a release that were read, oldest first.
pub fn records<'a>(facts: &'a Facts, namespace: &str, name: &str) -> Vec<&'a Value> {
    let secrets = facts.store.list(&kinds::SECRET, Some(namespace));
    let mut records: Vec<_> =
        secrets.filter(|it| it.label("owner") == Some("helm") && it.label("name") == Some(name)).collect();
    records.sort_by_key(|secret| revision_of(secret));
    records
}

/// Whether a component has a revision to store, or older ones to supersede.
pub fn is_record_due(plan: &PlanData, component: usize) -> bool {
    plan.releases
        .get(&component)
        .is_some_and(|state| state.is_changed || state.is_unreadable || !outdated(plan, component).is_empty())
}

/// The revisions that would still call themselves deployed, or under way, beside the current one.
pub fn outdated(plan: &PlanData, component: usize) -> Vec<&Value> {
    let (Some(own), Some(state)) = (&plan.stack.components[component].release, plan.releases.get(&component)) else {
        return Vec::new();
    };
    let mut records = records(&plan.facts, &own.namespace, &own.name);
    records.retain(|it| {
        // Where none is deployed, Helm takes the failed revision for the one that is upgraded.
        let is_upgraded = !state.is_installed && !state.next.is_install && revision_of(it) == state.revision;
        is_upgraded
            || !matches!(it.label("status"), Some("failed" | "uninstalled"))
                && (state.is_changed || revision_of(it) < state.revision)
    });
    records
}

/// The API's base64 lies over Helm's own.
pub fn decode(secret: &Value) -> Option<Value> {
    gunzip(&BASE64_STANDARD.decode(BASE64_STANDARD.decode(secret.text("data.release")?).ok()?).ok()?)
}

/// The hooks and the ordinary objects of a record. They have no source to point at, since it may hold Secrets.
pub fn objects(record: &Value) -> Option<Vec<Object>> {
    let hooks = record.items("hooks").iter().map(|hook| hook.text_or_empty("manifest"));
    let text = hooks.chain([record.text_or_empty("manifest")]).collect::<Vec<_>>().join("\n---\n");
    let (stored, _) = read_objects(&Source::new("release", text)).ok()?;
    let restore = |Object { body, .. }| {
        let role = Hook::of(&body).map_or(Role::Ordinary, Role::Hook);
        Object { role, ..Object::new(body, Origin::Generated) }
    };
    Some(stored.into_iter().map(restore).collect())
}

/// As [`objects`], each with the namespace that it went to.
pub(crate) fn placed_objects(record: &Value, namespace: &str, apis: &Apis) -> Option<Vec<Object>> {
    let place = |mut object: Object| {
        let is_namespaced = apis.preferred(&object.key.kind).is_none_or(|resource| resource.namespaced);
        let namespace = object.namespace().unwrap_or(namespace).to_owned();
        object.set_namespace(is_namespaced.then_some(&namespace));
        object
    };
    Some(objects(record)?.into_iter().map(place).collect())
}

/// What Helm puts into the Secret, and the size limit applies to.
pub fn pack(record: &Value, level: Compression) -> String {
    BASE64_STANDARD.encode(gzip(record, level))
}

pub fn secret_of(record: &Value) -> Value {
    let (name, revision) = (record.text_or_empty("name"), record.number("version").unwrap_or_default());
    let quick = pack(record, Compression::new(3));
    let packed = if quick.len() > MAX_RECORD_BYTES { pack(record, Compression::best()) } else { quick };
    json!({
        "apiVersion": "v1",
        "kind": "Secret",
        "type": "helm.sh/release.v1",
        "metadata": {
            "name": record_name(name, revision),
            "namespace": record["namespace"],
            "labels": {"owner": "helm", "name": name, "status": record["info"]["status"], "version": revision.to_string()},
        },
        "data": {"release": BASE64_STANDARD.encode(packed)},
    })
}

/// A merge patch that gives a stored revision another status.
pub fn status_patch(secret: &Value, status: &str) -> Option<Value> {
    let mut record = decode(secret).filter(|record| record["info"].is_object())?;
    record["info"]["status"] = status.into();
    record.pointer_mut("/chart/metadata").into_iter().for_each(type_chart_metadata);
    Some(json!({"metadata": {"labels": {"status": status}}, "data": secret_of(&record)["data"]}))
}

/// The file that a rendered object came from.
fn source_of(item: &Item) -> String {
    match &item.origin {
        Origin::Document { text, .. } => text.source.name.replace(char::is_control, " "),
        _ => item.component.clone(),
    }
}

pub(crate) fn recorded(plan: &PlanData, component: usize) -> impl Iterator<Item = &Item> {
    plan.items.iter().map(|(_, item)| item).filter(move |item| item.owner() == component && item.release.is_some())
}

pub(crate) fn manifest(plan: &PlanData, component: usize) -> String {
    let ordinary = recorded(plan, component).filter(|item| item.role == Role::Ordinary && !item.is_foreign);
    ordinary.flat_map(|item| [format!("---\n# Source: {}\n", source_of(item)), yaml::emit(&item.body)]).collect()
}

/// The Secret that stores [`Plan::release_record`].
pub(crate) fn release_secret(plan: &PlanData, component: usize, has_succeeded: bool, now: &str) -> Option<Value> {
    let mut secret = secret_of(&release_record(plan, component, has_succeeded, now)?);
    secret["metadata"]["labels"].as_object_mut()?.extend(plan.releases.get(&component)?.labels.clone());
    secret["metadata"]["annotations"][MANAGED] = plan.inventories.mark().into();
    Some(secret)
}

/// The next revision of a component's release.
///
/// The chart's templates and files are left out. No Helm command reads them back, and they are what makes a record
/// too large for its Secret.
pub(crate) fn release_record(plan: &PlanData, component: usize, has_succeeded: bool, now: &str) -> Option<Value> {
    let (release, state) = (plan.stack.components[component].release.as_ref()?, plan.releases.get(&component)?);
    let hook = |item: &Item| {
        let hook = item.hook()?;
        let last_run = if item.takes_part() && has_succeeded {
            json!({"started_at": now, "completed_at": now, "phase": "Succeeded"})
        } else {
            json!({"phase": ""})
        };
        Some(json!({
            "name": item.key.name,
            "kind": item.key.kind.kind,
            "path": source_of(item),
            "manifest": yaml::emit(&item.body),
            "events": hook.events.iter().copied().map(HookEvent::name).collect::<Value>(),
            "weight": hook.weight,
            "delete_policies": hook.delete_policies.iter().copied().map(DeletePolicy::name).collect::<Value>(),
            "last_run": last_run,
        }))
    };
    let action = if state.next.is_install { "Install" } else { "Upgrade" };
    let description = match release.restores.filter(|_| state.is_installed) {
        Some(revision) if has_succeeded => format!("Rollback to {revision}"),
        Some(revision) => format!("Rollback to {revision} failed (by bringup)"),
        None => format!("{action} {} (by bringup)", if has_succeeded { "complete" } else { "failed" }),
    };
    Some(json!({
        "name": release.name,
        "namespace": release.namespace,
        "version": state.revision + 1,
        "info": {
            "first_deployed": state.first_deployed.as_deref().unwrap_or(now),
            "last_deployed": now,
            "description": description,
            "status": if has_succeeded { "deployed" } else { "failed" },
        },
        "chart": {"metadata": release.metadata, "values": release.default_values},
        "config": release.values,
        "manifest": manifest(plan, component),
        "hooks": recorded(plan, component).filter_map(hook).collect::<Value>(),
        "apply_method": "ssa",
    }))
}
