use bringup_model::quoted_list;
use bringup_plan::history::{Action, Revision, Status};
use clap::Args;
use serde_json::{Value, json};

use crate::arguments::{ClusterFlags, InstallationFlags};
use crate::failure::Failure;
use crate::output::{Format, OutputFlag, Printer, table};
use crate::rollback::Recorded;

/// How many changed components a line names.
const NAMED: usize = 4;

/// Lists a stack's revisions
#[derive(Args)]
#[command(after_help = "Examples:
  bringup history
  bringup history --name training --env prod -o json")]
pub(crate) struct History {
    #[command(flatten)]
    pub(super) output: OutputFlag,
    #[command(flatten)]
    stack: InstallationFlags,
    #[command(flatten)]
    cluster: ClusterFlags,
}

impl History {
    pub(super) async fn run(self, printer: &Printer) -> Result<(), Failure> {
        let Recorded { installation, history, .. } = Recorded::find(&self.stack, &self.cluster, printer).await?;
        let none = Revision::default();
        let pairs = history.revisions.iter().zip(std::iter::once(&none).chain(&history.revisions));
        if printer.format() != Format::Text {
            let revisions: Value = pairs.map(|(revision, before)| shape(revision, before)).collect();
            printer.document(
                json!({"stack": installation.stack, "environment": installation.environment, "revisions": revisions}),
            );
        } else if history.revisions.is_empty() {
            printer.say(&format!(
                "The stack {installation} has no revisions yet. The next apply that changes it records them"
            ));
        } else {
            let head = ["REVISION", "BEGAN", "BY", "STATUS", "ACTION", "CHANGED"];
            printer.data(&table(head, pairs.map(|(revision, before)| row(revision, before))));
        }
        Ok(())
    }
}

fn changed<'a>(revision: &'a Revision, before: &'a Revision) -> Vec<&'a String> {
    revision.differences(before).into_iter().filter(|name| revision.selects(name)).collect()
}

fn row(revision: &Revision, before: &Revision) -> [String; 6] {
    let word = |value: Value| value.as_str().unwrap_or_default().to_owned();
    let action = match (revision.action, revision.restores) {
        (Action::Rollback, Some(number)) => format!("rollback to {number}"),
        (action, _) => word(json!(action)),
    };
    let change = |name: &&String| {
        let [old, new] = [before, revision].map(|it| it.components.get(*name));
        match [old, new].map(|entry| entry.and_then(|it| it.chart.as_ref()).map(|chart| &chart.version)) {
            _ if new.is_none() => format!("{name} (removed)"),
            [Some(old), Some(new)] if old != new => format!("{name} {old} -> {new}"),
            [None, Some(new)] => format!("{name} {new}"),
            _ => (*name).clone(),
        }
    };
    let changed = changed(revision, before);
    let more = (changed.len() > NAMED).then(|| format!("{} more", changed.len() - NAMED));
    let mut summary = changed.iter().take(NAMED).map(change).chain(more).collect::<Vec<_>>().join(", ");
    if before.number + 1 < revision.number {
        summary = format!("unknown without revision {}", revision.number - 1);
    }
    let unready = revision.components.iter().filter(|(name, it)| !it.ready && revision.selects(name));
    let unready: Vec<_> = unready.map(|(name, _)| name).collect();
    if !unready.is_empty() && revision.status != Status::Unfinished {
        summary = format!("{summary} ({} didn't become ready)", quoted_list(unready));
    }
    let (began, user) = (revision.began.clone(), revision.user.clone());
    [revision.number.to_string(), began, user, word(json!(revision.status)), action, summary.trim_start().to_owned()]
}

fn shape(revision: &Revision, before: &Revision) -> Value {
    let components =
        revision.components.iter().map(|(name, it)| json!({"name": name, "ready": it.ready, "chart": it.chart}));
    json!({
        "number": revision.number,
        "began": revision.began,
        "user": revision.user,
        "status": revision.status,
        "action": revision.action,
        "restores": revision.restores,
        "only": revision.only,
        "changed": changed(revision, before),
        "components": components.collect::<Value>(),
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_row_names_only_what_its_own_run_is_known_to_have_changed() {
        let entry = |digest| json!({"ready": true, "content": {"secrets": [], "digest": digest}});
        let changed = |before: Value, revision: Value| {
            let [before, revision] = [before, revision].map(|it| serde_json::from_value::<Revision>(it).unwrap());
            row(&revision, &before)[5].clone()
        };
        let first = json!({"number": 1, "components": {"a": entry("1"), "b": entry("1")}});
        let without_b = |number| json!({"number": number, "status": "succeeded", "components": {"a": entry("2")}});
        assert_eq!(changed(first.clone(), without_b(2)), "a, b (removed)");
        assert_eq!(changed(first.clone(), without_b(3)), "unknown without revision 2");
        let only_a =
            json!({"number": 2, "status": "succeeded", "only": ["a"], "components": {"a": entry("2"), "b": {}}});
        assert_eq!(changed(first, only_a), "a");
    }
}
