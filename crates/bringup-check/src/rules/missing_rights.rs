use std::collections::{BTreeMap, BTreeSet};

use bringup_model::{ApiResource, Finding, Json, Refusal, kinds};
use bringup_plan::{Change, ItemId};

use super::Check;
use crate::findings::Findings;
use crate::forecast::{DryRunPlace, Forecast};
use crate::{Purpose, Right};

bringup_model::rule! {
    /// The credentials lack the RBAC permissions to write some of the stack's objects.
    ///
    /// ## Why it matters
    /// The install would stop halfway, so bringup lists all missing permissions first. Applying needs `patch`, and
    /// `create` for a new object. Creating or binding a role needs the permissions that it grants, or `escalate` or
    /// `bind`.
    ///
    /// With read-only credentials, `check` says what it skipped instead.
    ///
    /// ## What to do
    /// Have the permissions granted, or install with other credentials.
    pub MISSING_RIGHTS = "missing-rights"
}

pub(super) static CHECK: Check = Check::new(check);

/// Each right, with the first item that needs it.
pub(crate) fn needed(forecast: &Forecast) -> BTreeMap<Right, ItemId> {
    let plan = forecast.plan;
    let mut all = BTreeMap::new();
    let mut need = |id, resource: &ApiResource, namespace: Option<&str>, verbs: &[&'static str]| {
        for verb in verbs {
            let (group, namespace) = (resource.kind.group.to_string(), namespace.map(str::to_owned));
            all.entry(Right { namespace, group, resource: resource.plural.clone(), verb }).or_insert(id);
        }
    };
    for (id, item) in plan.items.iter().filter(|(_, item)| item.is_written() || item.change == Change::Delete) {
        // A role may name the very objects that it allows, which a dry run shows and a review doesn't.
        let was_applied = forecast.dry_run_place(item) == DryRunPlace::Own && forecast.accepted(id).is_some();
        let verbs: &[_] = match item.change {
            Change::Delete => &["delete"],
            _ if item.hook().is_some() && plan.live(item).is_none() => &["create", "patch"],
            _ if item.hook().is_some() || item.change == Change::Replace => &["create", "patch", "delete"],
            _ if was_applied => &[],
            Change::Update => &["patch"],
            _ => &["create", "patch"],
        };
        if let Some(resource) = &item.resource {
            need(id, resource, item.namespace(), verbs);
        }
        if let (Some((_, namespace)), Some(secrets)) = (&item.release, plan.apis.preferred(&kinds::SECRET)) {
            need(id, secrets, Some(namespace), &["create"]);
        }
    }
    all
}

pub(super) fn is_read_only(forecast: &Forecast) -> bool {
    let has_written = forecast.written().any(|(id, _)| forecast.accepted(id).is_some());
    forecast.is_admin() == Some(false)
        && !has_written
        && needed(forecast).keys().all(|it| forecast.answers.allows(it) == Some(false))
}

fn check(forecast: &Forecast, findings: &mut Findings) {
    if forecast.is_admin() != Some(false) || findings.purpose != Purpose::Apply && is_read_only(forecast) {
        return;
    }
    let mut missing: BTreeMap<_, BTreeSet<&str>> = BTreeMap::new();
    let mut first = None;
    for (right, id) in needed(forecast).into_iter().filter(|(right, _)| forecast.answers.allows(right) == Some(false)) {
        let resource = format!("{}.{}", right.resource, right.group);
        missing.entry((right.namespace, resource.trim_end_matches('.').to_owned())).or_default().insert(right.verb);
        first = first.or(Some(id));
    }
    let line = |((namespace, resource), verbs): ((Option<String>, String), BTreeSet<&str>)| {
        let scope = namespace.map_or("at the cluster scope".to_owned(), |name| format!("in the namespace `{name}`"));
        format!("cannot {} `{resource}` {scope}", Vec::from_iter(verbs).join(" or "))
    };
    let mut notes: Vec<_> = missing.into_iter().map(line).collect();
    for (id, _, refusal) in forecast.answers.refusals().filter(|(.., it)| it.class() == Refusal::Escalation) {
        let held = refusal
            .message
            .split_once("not currently held:")
            .map(|(_, rules)| rules.split_whitespace().collect::<Vec<_>>().join(" "));
        let key = &forecast.plan.items[id].key;
        notes.push(format!(
            "cannot write {key} without `escalate` or `bind`, since it grants permissions not held: {}",
            held.unwrap_or_default()
        ));
        first = first.or(Some(id));
    }
    if let Some(id) = first {
        let finding = MISSING_RIGHTS
            .error("some of the stack's writes are forbidden, because these credentials lack RBAC permissions");
        findings.add_at(
            id,
            "",
            Finding { notes, ..finding }
                .help("ask an administrator to grant these permissions, or use other credentials"),
        );
    }
}
