use bringup_model::{FieldPath, GroupKind, Json, ObjectKey, Schema, Segment, kinds, quoted_list};
use bringup_plan::{Change, Item, ItemId, Query};
use serde_json::Value;

use super::Check;
use super::crd_not_upgraded::is_skipped_by_helm;
use crate::findings::Findings;
use crate::forecast::Forecast;

bringup_model::rule! {
    /// An upgrade changes a CRD's scope, or removes a stored version or a field that is in use.
    ///
    /// ## Why it matters
    /// The API server refuses to change the scope, or to drop a version that is in `status.storedVersions`. It does
    /// accept a schema with a field removed, and every object then loses that field. This often happens when an older
    /// chart downgrades a CRD. If no object has the field, this is a warning.
    ///
    /// ## What to do
    /// Keep the version, with `served: false` if you like. To drop it, rewrite all objects in the new storage version,
    /// and then take it out of `status.storedVersions`. To drop a field, remove it from the objects first. Don't delete
    /// the CRD, since that deletes all of its objects.
    pub CRD_LOSES_DATA = "crd-loses-data"
}

pub(super) static CHECK: Check = Check::new(check).reading(wanted);

/// Whether this rule speaks for the server's complaint about a field of a CRD.
pub(crate) fn explains(field: &str) -> bool {
    field.starts_with("status.storedVersions") || field == "spec.scope"
}

fn upgrades<'a>(forecast: &Forecast<'a>) -> impl Iterator<Item = (ItemId, &'a Item, &'a Value)> {
    let plan = forecast.plan;
    let updated = plan
        .items
        .of_kind(&kinds::CRD)
        .filter(|(_, crd)| crd.takes_part() && (crd.change == Change::Update || crd.hook().is_some()));
    updated.filter_map(move |(id, crd)| Some((id, crd, plan.live(crd)?)))
}

/// The fields that `old` has and `new` has dropped or given another type, with `*` for list items and map values.
fn lost(old: Schema, new: Schema, path: &FieldPath, found: &mut Vec<FieldPath>) {
    if old
        .node
        .text("type")
        .zip(new.node.text("type"))
        .is_some_and(|(was, is)| was != is && (was, is) != ("integer", "number"))
    {
        return found.push(path.clone());
    }
    let is_open = new.node.is_true("x-kubernetes-preserve-unknown-fields");
    for (name, _) in old
        .node
        .entries("properties")
        .filter(|(name, _)| !path.0.is_empty() || !["apiVersion", "kind", "metadata"].contains(&name.as_str()))
    {
        match (old.field(name), new.field(name)) {
            (Some(old), Some(new)) => lost(old, new, &path.key(name), found),
            _ if is_open => {}
            _ => found.push(path.key(name)),
        }
    }
    let values = |schema: Schema<'_>| schema.node["additionalProperties"].is_object();
    let inner = old
        .item()
        .zip(new.item())
        .or_else(|| old.field("*").zip(new.field("*")).filter(|_| values(old) && values(new)));
    if let Some((old, new)) = inner {
        lost(old, new, &path.key("*"), found);
    }
}

/// All that a CRD has and its successor hasn't, whether or not any object uses it.
pub fn losses(live: &Value, new: &Value) -> Vec<String> {
    let mut all = Vec::from_iter((live.at("spec.scope") != new.at("spec.scope")).then(|| "its scope".to_owned()));
    for version in live.items("spec.versions") {
        let (name, mut fields) = (version.text_or_empty("name"), Vec::new());
        match new.items("spec.versions").iter().find(|it| it["name"] == name) {
            Some(kept) if kept.is_true("served") || !version.is_true("served") => {
                if let Some((old, new)) = Schema::of_crd(live, name).zip(Schema::of_crd(new, name)) {
                    lost(old, new, &FieldPath::default(), &mut fields);
                }
                all.extend((!fields.is_empty()).then(|| format!("{} of `{name}`", quoted_list(fields))));
            }
            _ => all.push(format!("the version `{name}`")),
        }
    }
    all
}

/// The version in which the objects are read, and the fields that its new schema loses.
fn lost_fields<'a>(crd: &Item, live: &'a Value) -> Option<(&'a str, Vec<FieldPath>)> {
    let version = live.items("spec.versions").iter().find(|it| it.is_true("storage"))?.text("name")?;
    let mut found = Vec::new();
    lost(Schema::of_crd(live, version)?, Schema::of_crd(&crd.body, version)?, &FieldPath::default(), &mut found);
    // An operator writes the status anew.
    found.retain(|path| !path.0.starts_with(&FieldPath::from("status").0));
    (!found.is_empty()).then_some((version, found))
}

fn wanted(forecast: &Forecast) -> Vec<Query> {
    let query =
        |(_, crd, live)| Some(Query::all(&GroupKind::defined_by(live), None).in_version(lost_fields(crd, live)?.0));
    upgrades(forecast).filter_map(query).collect()
}

fn check(forecast: &Forecast, findings: &mut Findings) {
    let is_for_helm = findings.purpose.is_for_helm();
    let is_left_alone = |crd: &Item| is_for_helm && is_skipped_by_helm(forecast, crd);
    for (id, crd, live) in upgrades(forecast).filter(|(_, crd, _)| !is_left_alone(crd)) {
        let (key, kind) = (&crd.key, GroupKind::defined_by(live));
        let is_kept = |name: &&str| crd.items("spec.versions").iter().any(|version| version["name"] == *name);
        for version in live.texts("status.storedVersions").filter(|name| !is_kept(name)) {
            let finding = CRD_LOSES_DATA
                .error(format!("{key} drops the version `{version}`, in which objects are stored"))
                .note("each entry of `status.storedVersions` must appear in `spec.versions`")
                .help(format!("keep `{version}` with `served: false`, or migrate the objects and then take it out of `status.storedVersions`"));
            findings.add_at(id, "spec.versions", finding);
        }
        if let Some((was, is)) = live.text("spec.scope").zip(crd.text("spec.scope")).filter(|(was, is)| was != is) {
            let finding = CRD_LOSES_DATA
                .error(format!("{key} changes its scope from `{was}` to `{is}`, but the field is immutable"));
            findings.add_at(
                id,
                "spec.scope",
                finding.help("keep the scope, or save the objects and delete the CRD yourself"),
            );
        }
        let Some((version, fields)) = lost_fields(crd, live) else { continue };
        // The stack's own objects are written again, and were held against the new schema.
        let foreign = forecast.plan.facts.store.list(&kind, None).filter(|it| !forecast.writes(&ObjectKey::of(it)));
        let is_chosen = |object: &Value, field: &FieldPath| {
            field.expand(object).iter().any(|(path, value)| !is_default(live, version, path, value))
        };
        let users: Vec<_> = foreign.filter(|object| fields.iter().any(|field| is_chosen(object, field))).collect();
        let used =
            fields.iter().filter(|field| users.is_empty() || users.iter().any(|object| is_chosen(object, field)));
        let message = format!("{key} removes or retypes the fields {} of `{version}`", quoted_list(used));
        let finding = match users.as_slice() {
            [] if forecast.plan.facts.store.covers(&kind, None) => {
                CRD_LOSES_DATA.warning(message).note("no object in the cluster would lose a value")
            }
            [] => CRD_LOSES_DATA.warning(message).note("objects that have them would lose that data"),
            users => CRD_LOSES_DATA.error(message).note(format!(
                "that data would be pruned from {}, and lost",
                quoted_list(users.iter().map(|it| ObjectKey::of(it)))
            )),
        };
        findings.add_at(
            id,
            "spec.versions",
            finding.help(
                "check that this isn't an older CRD than the cluster's, or remove the fields from the objects first",
            ),
        );
    }
}

/// A value that the schema filled in is no one's data.
fn is_default(crd: &Value, version: &str, path: &FieldPath, value: &Value) -> bool {
    let schema = path.0.iter().fold(Schema::of_crd(crd, version), |schema, segment| match segment {
        Segment::Key(key) => schema?.field(key),
        Segment::Index(_) => schema?.item(),
    });
    schema.is_some_and(|schema| schema.node["default"] == *value)
}
