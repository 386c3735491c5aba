//! What a release's records say about its past.

use bringup_model::{DeployedRevision, Json, ReleaseHistory, Revision};
use serde_json::Value;

use super::{decode, records, revision_of};
use crate::Facts;

/// The description of an upgrade by a bringup that told every chart that it was revision 1.
const UPGRADE_AS_FIRST: &str = "Upgrade complete (bringup)";

/// What a chart has to be told.
pub fn history(facts: &Facts, namespace: &str, name: &str) -> ReleaseHistory {
    let history = History::of(facts, namespace, name);
    ReleaseHistory { next: history.next(), current: history.current().map(deployed_revision) }
}

pub fn deployed<'a>(facts: &'a Facts, namespace: &str, name: &str) -> Option<&'a Value> {
    since_uninstall(facts, namespace, name).into_iter().rfind(|secret| is_deployed(secret))
}

fn is_deployed(secret: &Value) -> bool {
    secret.label("status") == Some("deployed")
}

fn since_uninstall<'a>(facts: &'a Facts, namespace: &str, name: &str) -> Vec<&'a Value> {
    let mut secrets = records(facts, namespace, name);
    let uninstall = secrets.iter().rposition(|it| it.label("status").is_some_and(|it| it.starts_with("uninstall")));
    secrets.split_off(uninstall.map_or(0, |position| position + 1))
}

pub(crate) struct History<'a> {
    /// Those since the last uninstall, oldest first.
    pub(crate) secrets: Vec<&'a Value>,
    /// The record in the last of them.
    pub(crate) newest: Option<Value>,
}

impl<'a> History<'a> {
    pub(crate) fn of(facts: &'a Facts, namespace: &str, name: &str) -> Self {
        let secrets = since_uninstall(facts, namespace, name);
        Self { newest: secrets.last().and_then(|secret| decode(secret)), secrets }
    }

    /// Helm upgrades a release whose install has failed.
    pub(crate) fn next(&self) -> Revision {
        self.secrets.last().map_or(Revision::INSTALL, |secret| Revision::upgrade(revision_of(secret) + 1))
    }

    /// The newest record, if it is deployed.
    pub(crate) fn current(&self) -> Option<&Value> {
        self.newest.as_ref().filter(|_| self.secrets.last().is_some_and(|secret| is_deployed(secret)))
    }

    /// A failed `helm rollback` leaves no revision that calls itself deployed.
    pub(crate) fn is_installed(&self) -> bool {
        let is_rollback = |record: Value| record.text_or_empty("info.description").starts_with("Rollback");
        self.secrets.iter().any(|it| is_deployed(it))
            || self.secrets.iter().filter_map(|it| decode(it)).any(is_rollback)
    }
}

/// Only its description tells what a revision was rendered as. A wrong guess costs one new revision.
pub(crate) fn deployed_revision(record: &Value) -> DeployedRevision {
    let description = record.text_or_empty("info.description");
    let copied = description.strip_prefix("Rollback to ").and_then(|number| number.parse().ok());
    let rendered_as = match copied.or(record.number("version")).unwrap_or(1) {
        1 => Revision::INSTALL,
        _ if description.starts_with("Install complete") => Revision::INSTALL,
        _ if description == UPGRADE_AS_FIRST => Revision::upgrade(1),
        number => Revision::upgrade(number),
    };
    let chart_version = record.at("chart.metadata.version").clone();
    DeployedRevision { rendered_as, chart_version, values: record["config"].clone() }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn a_description_tells_what_a_revision_was_rendered_as() {
        for (description, expected) in [
            ("Upgrade complete", Revision::upgrade(5)),
            ("Upgrade complete (by bringup)", Revision::upgrade(5)),
            ("Upgrade complete (bringup)", Revision::upgrade(1)),
            ("Install complete (bringup)", Revision::INSTALL),
            ("Rollback to 1", Revision::INSTALL),
            ("Rollback to 3", Revision::upgrade(3)),
        ] {
            let record = json!({"version": 5, "info": {"description": description}});
            assert_eq!(deployed_revision(&record).rendered_as, expected, "{description}");
        }
    }
}
