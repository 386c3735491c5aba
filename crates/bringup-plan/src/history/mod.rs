//! The revisions of a named stack, which a rollback goes back to.
//!
//! A revision is opened before a run's first write and closed after its last, so one that stays open was interrupted.

pub mod baseline;
mod content;
mod format;
mod record;
mod restore;
pub mod rules;
#[cfg(test)]
mod tests;

use std::collections::BTreeMap;

use bringup_model::{Fault, quoted_list};
use serde::{Deserialize, Serialize};

pub use self::format::{Part, content_query, query};
pub use self::record::{Outcome, Recording};
use self::rules::no_such_revision::NO_SUCH_REVISION;
use crate::inventory::InventoryName;

const KEPT: usize = 10;

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Revision {
    pub number: u32,
    pub status: Status,
    pub action: Action,
    /// The revision that a rollback went back to.
    pub restores: Option<u32>,
    pub only: Vec<String>,
    pub user: String,
    /// Those that it ran.
    pub playbooks: Vec<String>,
    /// The whole stack, also under `--only`.
    pub components: BTreeMap<String, Entry>,
    settings: Option<Part>,
    /// When its Secret was created.
    #[serde(skip)]
    pub began: String,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Status {
    /// Its run is still going, or was interrupted.
    #[default]
    Unfinished,
    Succeeded,
    Failed,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Action {
    #[default]
    Apply,
    Rollback,
    Delete,
    /// What the cluster had before the first run that recorded revisions.
    Found,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Entry {
    pub ready: bool,
    pub chart: Option<Chart>,
    /// `None` if a run was changing the component, and didn't get to record it.
    content: Option<Part>,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Chart {
    pub name: String,
    pub version: String,
    /// Of its Helm release.
    pub revision: i64,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Aim {
    Number(u32),
    /// The last good one that differs from the present.
    Previous,
    LastGood,
}

#[derive(Clone, Debug)]
pub struct History {
    pub name: InventoryName,
    pub namespace: String,
    /// Oldest first.
    pub revisions: Vec<Revision>,
}

impl Entry {
    fn digest(&self) -> Option<&str> {
        self.content.as_ref().map(|part| part.digest.as_str())
    }
}

impl Revision {
    /// Whether these components, or all, became ready in it.
    pub fn is_good(&self, only: &[String]) -> bool {
        let mut entries = self.components.iter().filter(|(name, _)| is_selected(only, name));
        entries.all(|(_, entry)| entry.ready)
            && (self.status == Status::Succeeded || self.status == Status::Failed && !only.is_empty())
    }

    /// Whether its run was for this component too.
    pub fn selects(&self, component: &str) -> bool {
        is_selected(&self.only, component)
    }

    /// The components that aren't known to be the same in both.
    pub fn differences<'a>(&'a self, other: &'a Self) -> Vec<&'a String> {
        let gone = other.components.keys().filter(|name| !self.components.contains_key(*name));
        let differs = |(name, entry): &(&String, &Entry)| {
            entry.digest().is_none() || entry.digest() != other.components.get(*name).and_then(Entry::digest)
        };
        self.components.iter().filter(differs).map(|(name, _)| name).chain(gone).collect()
    }

    fn parts(&self) -> impl Iterator<Item = &Part> {
        self.components.values().filter_map(|entry| entry.content.as_ref()).chain(&self.settings)
    }
}

fn is_selected(only: &[String], component: &str) -> bool {
    only.is_empty() || only.iter().any(|name| name == component)
}

impl History {
    pub fn newest(&self) -> Option<&Revision> {
        self.revisions.last()
    }

    /// A rollback that follows a rollback has the same target, so that running the command again never undoes it.
    pub fn target(&self, aim: Aim, only: &[String]) -> Result<&Revision, Fault> {
        let Some(newest) = self.newest() else {
            let finding = NO_SUCH_REVISION.error("the stack has no revisions yet");
            return Err(finding
                .help("the next `apply` that changes the stack records its state before and after as revisions")
                .into());
        };
        let mut good = self.revisions.iter().rev().filter(|it| it.is_good(only));
        let differs = |it: &&Revision| it.differences(newest).iter().any(|name| is_selected(only, name));
        let found = match (aim, newest.restores.filter(|_| newest.only == only)) {
            (Aim::Number(number), _) | (Aim::Previous, Some(number)) => return self.numbered(number, only),
            (Aim::Previous, None) if newest.is_good(only) => good.find(differs),
            (Aim::Previous | Aim::LastGood, _) => good.next(),
        };
        found.ok_or_else(|| {
            let finding = NO_SUCH_REVISION
                .error("there is no earlier revision that became ready, so there is none to go back to");
            finding.help("`bringup history` lists the revisions, and `bringup delete` removes the stack").into()
        })
    }

    fn numbered(&self, number: u32, only: &[String]) -> Result<&Revision, Fault> {
        let Some(revision) = self.revisions.iter().find(|it| it.number == number) else {
            let kept = quoted_list(self.revisions.iter().rev().map(|it| it.number));
            return Err(NO_SUCH_REVISION
                .error(format!("there is no revision {number}"))
                .help(format!("the recorded revisions are {kept}"))
                .into());
        };
        let lacking = revision.components.iter().filter(|(name, it)| is_selected(only, name) && it.content.is_none());
        let lacking: Vec<_> = lacking.map(|(name, _)| name).collect();
        if lacking.is_empty() {
            return Ok(revision);
        }
        let message =
            format!("revision {number} has no record of {}, since a run was interrupted", quoted_list(lacking));
        Err(NO_SUCH_REVISION.error(message).help("choose another revision, or other components with `--only`").into())
    }

    /// Takes out the old revisions, but never the last good one or the target of the newest.
    pub fn forget_old(&mut self) -> Vec<Revision> {
        let last_good = self.revisions.iter().rfind(|it| it.is_good(&[])).map(|it| it.number);
        let spared = [last_good, self.newest().and_then(|it| it.restores)];
        let old = self.revisions.len().saturating_sub(KEPT);
        self.revisions.extract_if(..old, |it| !spared.contains(&Some(it.number))).collect()
    }
}
