//! Whether the server will take each object as it is written: the local verdict and the server's, made one.

use std::collections::BTreeSet;

use bringup_model::{ApiError, Apis, FieldPath, Finding, HookEvent, Json, Refusal, Schema, kinds};
use bringup_plan::fields::covers;
use bringup_plan::rules::immutable_field::IMMUTABLE_FIELD;
use bringup_plan::{Change, Item, ItemId, Plan};
use serde_json::Value;

use super::findings::{Findings, warn_if};
use super::forecast::Forecast;
use super::rules::{
    crd_loses_data, immutable_field, invalid_name::INVALID_NAME, invalid_value::INVALID_VALUE,
    object_too_large::OBJECT_TOO_LARGE, unknown_field::UNKNOWN_FIELD, wrong_type::WRONG_TYPE,
};
use super::schema::Walker;
use super::validation::{self, Flaw, Violation};
use super::{Answers, Subject};
use crate::rules::Check;

/// What etcd takes in one request, unless it is set up for more.
const MAX_OBJECT_BYTES: usize = 3 << 19;
const IMMUTABLE_WORDS: [&str; 6] = [
    "immutable",
    "updates to statefulset spec",
    "may not change",
    "cannot change",
    "may not be changed",
    "are forbidden",
];

pub(crate) static CHECK: Check = Check::new(check);

fn check(forecast: &Forecast, findings: &mut Findings) {
    let mut walker = Walker::default();
    let runs_later = |item: &Item| {
        !item.takes_part() && item.hook().is_some_and(|it| it.events.iter().any(|it| *it != HookEvent::Test))
    };
    for (id, item) in forecast.plan.items.iter().filter(|(_, item)| item.is_written() || runs_later(item)) {
        let found = local(forecast, &mut walker, id, item);

        let mut of_server = if is_decodable(&found) { remote(forecast, id, item) } else { Vec::new() };
        let is_confirmed = |it: &Violation| of_server.iter().any(|other| overlaps(it, other));
        let doubts: Vec<_> =
            found.iter().map(|it| doubt(forecast, id, item, it).filter(|_| !is_confirmed(it))).collect();
        of_server.retain(|it| found.iter().all(|own| !overlaps(own, it)));
        let leftovers = item.migrates.then(|| {
            "bringup first removes the fields that an earlier deployment tool left, which may fix this".to_owned()
        });
        let of_server = of_server.into_iter().map(|it| (leftovers.clone().filter(|_| it.flaw == Flaw::Value), it));
        for (doubt, violation) in doubts.into_iter().zip(found).chain(of_server) {
            let finding = warn_if(finding(forecast, item, &violation), doubt);
            match violation.flaw {
                // A chart repeats one bad value, such as its version or its release's name, in all of its objects.
                Flaw::Type | Flaw::Name if !item.is(&kinds::SECRET) => {
                    let cause = format!("{} {:?} {}", item.owner(), violation.path.0.last(), violation.message);
                    findings.add_by_cause(cause, id, &violation.path, finding);
                }
                _ => findings.add_at(id, &violation.path, finding),
            }
        }
    }
}

/// The items whose update would change an immutable field.
pub fn immutable_changes(plan: &Plan) -> BTreeSet<ItemId> {
    let (answers, mut walker) = (Answers::of(plan), Walker::default());
    let forecast = Forecast::new(plan, &answers);
    let is_fixed = |(id, item): &(ItemId, &Item)| {
        let mut found = local(&forecast, &mut walker, *id, item).into_iter().chain(remote(&forecast, *id, item));
        found.any(|it| it.flaw == Flaw::Immutable)
    };
    plan.items.iter().filter(|(_, item)| item.change == Change::Update).filter(is_fixed).map(|(id, _)| id).collect()
}

fn is_decodable(found: &[Violation]) -> bool {
    found.iter().all(|it| !matches!(it.flaw, Flaw::Type | Flaw::UnknownField))
}

/// The server names fields of its internal types, which are only roughly those of the manifest.
fn overlaps(own: &Violation, theirs: &Violation) -> bool {
    let (ours, theirs_path) = (&own.path.0, &theirs.path.0);
    ours.starts_with(theirs_path)
        || theirs_path.starts_with(ours)
        || own.flaw == theirs.flaw && own.flaw != Flaw::Value
        || own.flaw == Flaw::Name
}

fn local(forecast: &Forecast, walker: &mut Walker, id: ItemId, item: &Item) -> Vec<Violation> {
    let plan = forecast.plan;
    let live = plan.live(item).filter(|_| item.change == Change::Update);
    let mut found = if let Some(schema) = Schema::builtin(item.api_version(), &item.key.kind.kind) {
        walker.builtin(&item.body, schema)
    } else if let Some(crd) = plan.crd(&item.key.kind)
        && let Some(schema) = Schema::of_crd(crd, item.version())
    {
        let mut found = walker.custom(&item.body, schema, live.filter(|it| it["apiVersion"] == item.api_version()));
        // The server ignores a status that has a subresource, and lets a value stay that a newer schema forbids.
        let has_status =
            crd.items("spec.versions").iter().any(|it| it["name"] == item.version() && it.has("subresources.status"));
        let is_ignored = |path: &FieldPath| has_status && path.0.starts_with(&FieldPath::from("status").0);
        let is_kept = |path: &FieldPath| {
            let (was, wanted) = (live.map(|live| path.find(live)), path.find(&item.body));
            was.is_some_and(|was| covers(was, wanted) && (wanted.is_null() || !was.is_null()))
        };
        found.retain(|it| it.flaw != Flaw::Value || !is_ignored(&it.path) && !is_kept(&it.path));
        found
    } else {
        let metadata = serde_json::json!({"metadata": item.at("metadata")});
        Schema::builtin("v1", "ConfigMap").map(|schema| walker.builtin(&metadata, schema)).unwrap_or_default()
    };
    if is_decodable(&found) {
        found.extend(validation::validate(&item.body));
        found.extend(live.into_iter().flat_map(|live| validation::changes(&item.payload(), live)));
        let size =
            if item.is(&kinds::CRD) || !Apis::is_builtin(&item.key.kind) { item.body.to_string().len() } else { 0 };
        if size > MAX_OBJECT_BYTES {
            found.push(Violation::new(
                Flaw::Size,
                "",
                format!("is too large: it has {size} bytes, and etcd accepts at most {MAX_OBJECT_BYTES}"),
            ));
        }
    }
    if forecast.accepted(id).is_some() {
        // A create takes an empty list item that an apply refuses, and no dry run reaches etcd or a controller.
        let is_unseen = |it: &Violation| {
            it.path.find(&item.body).is_null() && it.flaw == Flaw::Type || it.path.0.is_empty() && it.flaw == Flaw::Size
        };
        found.retain(|it| matches!(it.flaw, Flaw::DerivedName | Flaw::Pruned) || is_unseen(it));
    }
    found
}

fn doubt(forecast: &Forecast, id: ItemId, item: &Item, violation: &Violation) -> Option<String> {
    let plan = forecast.plan;
    let is_builtin = Apis::is_builtin(&item.key.kind);
    let is_malformed = forecast
        .answers
        .refusal(&Subject::Object(id))
        .is_some_and(|it| matches!(it.class(), Refusal::Malformed | Refusal::UnknownField));
    match violation.flaw {
        _ if !item.takes_part() => Some("this hook doesn't run now, but will fail when it is triggered".to_owned()),
        Flaw::Pruned => Some("so the setting has no effect".to_owned()),
        Flaw::UnknownField
            if is_builtin && !is_malformed && plan.facts.version().minor > Schema::BUILTIN_VERSION.minor =>
        {
            Some(format!(
                "bringup knows the fields of Kubernetes {}, and the cluster is newer",
                Schema::BUILTIN_VERSION
            ))
        }
        Flaw::UnknownField | Flaw::Value
            if !is_builtin
                && plan.shipped_crd(&item.key.kind).is_none()
                && let Some(hook) = forecast.crd_upgrader(item) =>
        {
            Some(format!("the hook {} may upgrade the CRD first", hook.key))
        }
        Flaw::DerivedName if forecast.workload(id).is_some_and(|it| !it.is_due) => {
            Some("the workload doesn't start any pod at the moment".to_owned())
        }
        Flaw::Value
            if item.change == Change::Update
                && violation.path.find(&item.body).is_null()
                && violation.path.find(plan.live(item)?) != &Value::Null =>
        {
            Some("the live object has the field, and keeps it if someone else set it".to_owned())
        }
        Flaw::Value if !is_builtin || violation.path.find(&item.body).is_null() => Some(format!(
            "the mutating webhook `{}` may still fix it",
            forecast.mutator(forecast.request(item)?, false)?
        )),
        Flaw::Size if violation.path.0.is_empty() && item.body.to_string().len() <= 2 * MAX_OBJECT_BYTES => {
            Some("a cluster can be configured to accept up to twice that size".to_owned())
        }
        _ => None,
    }
}

fn remote(forecast: &Forecast, id: ItemId, item: &Item) -> Vec<Violation> {
    let of_object = forecast.answers.refusal(&Subject::Object(id));
    let Some(refusal) = of_object.or_else(|| pod_refusal(forecast, id, item)) else { return Vec::new() };
    let is_stale = !Apis::is_builtin(&item.key.kind) && forecast.crd_upgrader(item).is_some();
    let whole = |flaw| {
        vec![Violation::new(flaw, "", format!("is refused by the API server: {}", item.masked(&refusal.message)))]
    };
    let cause = |(field, message): &(String, String)| {
        let field = FieldPath::from(if field == "<nil>" { "" } else { field.as_str() });
        let path = item.template().filter(|_| of_object.is_none()).map_or_else(|| field.clone(), |it| it.path(&field));
        let flaw = if item.change == Change::Update && IMMUTABLE_WORDS.iter().any(|words| message.contains(words)) {
            Flaw::Immutable
        } else {
            Flaw::Value
        };
        let words = shortened(&item.masked(message));
        let is_unexplained = flaw == Flaw::Immutable && !words.contains("immutable");
        let why = if is_unexplained { "is immutable, and is refused" } else { "is refused" };
        Violation::new(flaw, path, format!("{why} by the API server: {words}"))
    };
    match refusal.class() {
        _ if is_stale => Vec::new(),
        Refusal::TooLarge => whole(Flaw::Size),
        Refusal::UnknownField => whole(Flaw::UnknownField),
        Refusal::Malformed => whole(Flaw::Type),
        Refusal::Invalid if refusal.causes.is_empty() => whole(Flaw::Value),
        Refusal::Invalid => refusal.causes.iter().filter(|it| !is_superseded(forecast, item, it)).map(cause).collect(),
        _ => Vec::new(),
    }
}

/// A pod is validated after limit ranges have changed it, and those have a rule of their own.
fn pod_refusal<'a>(forecast: &Forecast<'a>, id: ItemId, item: &Item) -> Option<&'a ApiError> {
    let namespace = forecast.dry_run_namespace(item);
    let is_unchanged = forecast.plan.facts.store.list(&kinds::LIMIT_RANGE, namespace).next().is_none();
    let is_about_amounts = |refusal: &ApiError| refusal.causes.iter().any(|(field, _)| field.contains(".resources"));
    let refusal =
        forecast.answers.refusal(&Subject::Pod(id)).filter(|_| forecast.workload(id).is_some_and(|it| it.is_due));
    refusal.filter(|it| is_unchanged || !is_about_amounts(it))
}

/// Whether a cause will be gone by the time of the write, or has a finding of its own.
fn is_superseded(forecast: &Forecast, item: &Item, (field, message): &(String, String)) -> bool {
    let changes_services = || {
        forecast.plan.items.of_kind(&kinds::SERVICE).any(|(_, it)| it.key != item.key && it.change == Change::Update)
    };
    let is_replaced = item.change != Change::Update && forecast.plan.live(item).is_some();
    message.contains("already allocated") && (is_replaced || changes_services())
        || field == "spec.strategy.rollingUpdate" && !item.has("spec.strategy.rollingUpdate")
        || item.is(&kinds::CRD) && crd_loses_data::explains(field)
}

/// The server prints a refused value whole, and that may be a pod template.
fn shortened(message: &str) -> String {
    const MOST: usize = 400;
    match message.rsplit_once("}: ") {
        Some((_, reason)) if message.starts_with("Invalid value") && message.len() > MOST => reason.to_owned(),
        _ => message.to_owned(),
    }
}

fn finding(forecast: &Forecast, item: &Item, violation: &Violation) -> Finding {
    let Violation { flaw, path, message, help, is_name_too_long } = violation;
    let rule = match flaw {
        Flaw::UnknownField | Flaw::Pruned => &UNKNOWN_FIELD,
        Flaw::Type => &WRONG_TYPE,
        Flaw::Value => &INVALID_VALUE,
        Flaw::Name | Flaw::DerivedName => &INVALID_NAME,
        Flaw::Size => &OBJECT_TOO_LARGE,
        Flaw::Immutable => &IMMUTABLE_FIELD,
    };
    let subject = if path.0.is_empty() { item.key.to_string() } else { format!("`{path}` of {}", item.key) };
    let finding = Finding { help: help.clone(), ..rule.error(format!("{subject} {message}")) };
    match flaw {
        Flaw::Immutable => immutable_field::explain(finding, forecast, item, path),
        _ if *is_name_too_long && item.release.is_some() => {
            finding.help("give the component a shorter name, or set the chart's `fullnameOverride`")
        }
        _ if finding.help.is_some() => finding,
        Flaw::Name | Flaw::DerivedName => finding.help("choose another name; bringup doesn't rename objects"),
        Flaw::Size => finding.help("split the object, or put its data into an image or a volume"),
        Flaw::UnknownField | Flaw::Pruned => finding.help("check its spelling and its indentation, or remove it"),
        Flaw::Type | Flaw::Value => finding.help("correct it in the source, or with the component's `patches`"),
    }
}
