//! Helm's release records, so that a chart that bringup installs is a release like any other.

use std::collections::BTreeMap;

use base64::prelude::{BASE64_STANDARD, Engine};
use bringup_model::{
    DeletePolicy, FieldPath, Hook, HookEvent, Json, Object, Origin, Role, Source, kinds, read_objects, yaml,
};
use flate2::Compression;
use serde_json::{Value, json};

use crate::inventory::ReleaseName;
use crate::packing::{gunzip, gzip};
use crate::rules::{owned_by_another_tool, release_pending};
use crate::{Facts, Item, Plan, Query, assemble, ownership, remedies};

/// How many revisions Helm keeps by default.
pub const HISTORY: i64 = 10;
/// What a Secret may hold.
pub const MAX_RECORD_BYTES: usize = 1 << 20;

#[derive(Clone, Debug)]
pub struct ReleaseState {
    /// Whether a revision was ever deployed.
    pub is_installed: bool,
    /// Whether a new revision is due.
    pub is_changed: bool,
    /// The newest revision, or 0.
    pub revision: i64,
    first_deployed: Option<String>,
}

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

pub fn deployed<'a>(facts: &'a Facts, namespace: &str, name: &str) -> Option<&'a Value> {
    let since_uninstall = records(facts, namespace, name).into_iter().rev();
    let mut since_uninstall =
        since_uninstall.take_while(|it| !it.label("status").is_some_and(|it| it.starts_with("uninstall")));
    since_uninstall.find(|secret| secret.label("status") == Some("deployed"))
}

/// Whether a component has a revision to store, or older ones to supersede.
pub fn is_record_due(plan: &Plan, component: usize) -> bool {
    plan.releases.get(&component).is_some_and(|state| state.is_changed || !outdated(plan, component).is_empty())
}

/// The revisions that would still call themselves deployed, or under way, beside the current one.
pub fn outdated(plan: &Plan, component: usize) -> Vec<&Value> {
    let (Some(own), Some(state)) = (&plan.stack.components[component].release, plan.releases.get(&component)) else {
        return Vec::new();
    };
    let mut records = records(&plan.facts, &own.namespace, &own.name);
    records.retain(|it| {
        !matches!(it.label("status"), Some("failed" | "uninstalled"))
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

pub(crate) fn compare(plan: &mut Plan) {
    let mut states = BTreeMap::new();
    for (index, component) in plan.stack.components.iter().enumerate() {
        let Some(release) = &component.release else { continue };
        let newest = records(&plan.facts, &release.namespace, &release.name).pop();
        let revision = newest.map_or(0, revision_of);
        let deployed = deployed(&plan.facts, &release.namespace, &release.name);
        let record = deployed.and_then(decode);
        let is_same = record.as_ref().is_some_and(|record| {
            record["version"] == revision
                && record["chart"]["metadata"]["version"] == release.metadata["version"]
                && (record["config"] == release.values
                    || record.entries("config").chain(release.values.entries("")).next().is_none())
                && has_same_objects(plan, index, record)
        });
        // A release that is adopted from another gets a revision, whose record then names this stack.
        let chart = release.metadata.text("name");
        let is_same = is_same
            && !(plan.options.adopt && ownership::release_owner(plan, &ReleaseName::of(release), chart).is_some());
        plan.findings.extend(newest.and_then(|newest| release_pending::report(component, newest)));
        plan.findings.extend(owned_by_another_tool::report_release(plan, component).filter(|_| !is_same));
        let first_deployed = record.and_then(|record| Some(record.text("info.first_deployed")?.to_owned()));
        states.insert(
            index,
            ReleaseState { is_installed: deployed.is_some(), is_changed: !is_same, revision, first_deployed },
        );
    }
    plan.releases = states;
}

fn has_same_objects(plan: &Plan, component: usize, record: &Value) -> bool {
    let hooks: Vec<&str> = record.items("hooks").iter().map(|hook| hook.text_or_empty("manifest")).collect();
    let own_hooks = plan.recorded(component).filter(|item| item.hook().is_some()).map(|item| yaml::emit(&item.body));
    if record["manifest"] == plan.manifest(component) && own_hooks.eq(hooks.iter().copied()) {
        return true;
    }
    // Helm wrote it, in the chart's own layout and without remedies.
    let Some(stored) = objects(record) else { return false };
    let comparable = |mut body: Value| {
        FieldPath::from("metadata.namespace").remove(&mut body);
        body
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

/// The file that a rendered object came from.
fn source_of(item: &Item) -> String {
    match &item.origin {
        Origin::Document { text, .. } => text.source.name.replace(char::is_control, " "),
        _ => item.component.clone(),
    }
}

impl Plan {
    fn recorded(&self, component: usize) -> impl Iterator<Item = &Item> {
        self.items.iter().map(|(_, item)| item).filter(move |item| item.owner() == component && item.release.is_some())
    }

    fn manifest(&self, component: usize) -> String {
        let ordinary = self.recorded(component).filter(|item| item.role == Role::Ordinary && !item.is_foreign);
        ordinary.flat_map(|item| [format!("---\n# Source: {}\n", source_of(item)), yaml::emit(&item.body)]).collect()
    }

    /// The next revision of a component's release.
    ///
    /// The chart's templates and files are left out. No Helm command reads them back, and they are what makes a record
    /// too large for its Secret.
    pub fn release_record(&self, component: usize, has_succeeded: bool, now: &str) -> Option<Value> {
        let (release, state) = (self.stack.components[component].release.as_ref()?, self.releases.get(&component)?);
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
        let action = if state.is_installed { "Upgrade" } else { "Install" };
        Some(json!({
            "name": release.name,
            "namespace": release.namespace,
            "version": state.revision + 1,
            "info": {
                "first_deployed": state.first_deployed.as_deref().unwrap_or(now),
                "last_deployed": now,
                "description": format!("{action} {} (bringup)", if has_succeeded { "complete" } else { "failed" }),
                "status": if has_succeeded { "deployed" } else { "failed" },
            },
            "chart": {"metadata": release.metadata, "values": release.default_values},
            "config": release.values,
            "manifest": self.manifest(component),
            "hooks": self.recorded(component).filter_map(hook).collect::<Value>(),
            "apply_method": "ssa",
        }))
    }
}
