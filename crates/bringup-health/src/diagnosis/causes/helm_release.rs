use std::collections::BTreeMap;
use std::time::Duration;

use bringup_model::{Json, kinds};
use bringup_plan::Query;
use bringup_plan::release::revision_of;
use serde_json::Value;

use super::{Inspector, Subjects};
use crate::diagnosis::walk::Walk;
use crate::diagnosis::{Cause, Outlook, Subject};

bringup_model::rule! {
    /// A Helm release's newest revision is pending, uninstalling or failed.
    ///
    /// ## Why it matters
    /// A `helm` that is killed leaves its revision pending, and that state never expires. Every later `helm upgrade`
    /// ends with "another operation (install/upgrade/rollback) is in progress". After a failed revision, the cluster
    /// may hold a mix of two versions.
    ///
    /// ## What to do
    /// Make sure that no Helm operation is still running. Then roll back, or uninstall if the release was never
    /// deployed.
    HELM_RELEASE_UNFINISHED = "helm-release-unfinished"
}

pub(super) static INSPECTOR: Inspector = Inspector { subjects: Subjects::All(&["Secret"]), inspect };

/// Twice the default of Helm's `--timeout`.
const ABANDONED_AFTER: Duration = Duration::from_mins(10);

/// The newest record of each release. Only their labels are looked at.
pub(in crate::diagnosis) fn newest_records<'a>(walk: &mut Walk<'a>, namespace: Option<&str>) -> Vec<&'a Value> {
    walk.want(Query::all(&kinds::SECRET, namespace).with_labels("owner=helm,status!=superseded"));
    let mut records: Vec<_> = walk.scene.store.list(&kinds::SECRET, namespace).filter(|it| is_record(it)).collect();
    records.sort_by_key(|record| revision_of(record));
    let newest: BTreeMap<_, _> = records.into_iter().map(|it| ((it.namespace(), it.label("name")), it)).collect();
    newest.into_values().collect()
}

fn is_record(secret: &Value) -> bool {
    secret.label("owner") == Some("helm")
}

fn inspect<'a>(walk: &mut Walk<'a>, record: &'a Value) {
    let (Some(name), Some(status), true) = (record.label("name"), record.label("status"), is_record(record)) else {
        return;
    };
    let release = format!("{name} -n {}", record.namespace().unwrap_or_default());
    let help = match status {
        "pending-install" => {
            format!("if no Helm operation is still running, run `helm uninstall {release}` and install it again")
        }
        "pending-upgrade" | "pending-rollback" => {
            format!("if no Helm operation is still running, run `helm rollback {release}`")
        }
        "uninstalling" => format!("if no Helm operation is still running, run `helm uninstall {release}` again"),
        "failed" => format!("see `helm history {release}` for the reason, fix it, and upgrade the release again"),
        _ => return,
    };
    let is_settled = status == "failed" || walk.since(record, "metadata.creationTimestamp") >= ABANDONED_AFTER;
    let message = format!("the Helm release `{name}` in `{}` is `{status}`", record.namespace().unwrap_or_default());
    let release =
        Subject::Release { namespace: record.namespace().unwrap_or_default().to_owned(), name: name.to_owned() };
    let cause = Cause::new(
        &HELM_RELEASE_UNFINISHED,
        release,
        if is_settled { Outlook::Final } else { Outlook::MayHeal },
        message,
    );
    let created = record.text_or_empty("metadata.creationTimestamp");
    walk.report(cause.note(format!("its revision {} dates from {created}", revision_of(record))).help(help));
}
