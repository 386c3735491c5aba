//! One root cause, and how it becomes a finding.

use std::collections::BTreeSet;
use std::time::Duration;

use bringup_knowledge::Knowledge;
use bringup_model::{FieldPath, Finding, Json, ObjectKey, Rule, Severity, count, kinds};
use bringup_plan::Item;
use jiff::Timestamp;
use serde_json::Value;

use super::{CauseKey, Subject, Supply};
use crate::pods::{Container, time};

/// Controllers and kubelets work from caches, which may be a moment behind what mends a cause.
const CACHE_LAG: Duration = Duration::from_secs(2);
/// For what an operator that bringup doesn't know may still mend, once it has won its leader election.
pub(super) const BENEFIT_OF_DOUBT: Duration = Duration::from_secs(45);
const AFFECTED_SHOWN: usize = 5;
const LINES_SHOWN: usize = 12;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Outlook {
    /// Nothing is wrong, and work is going on.
    Progress,
    /// Something is wrong that may pass by itself.
    MayHeal,
    /// It stays until someone acts.
    Final,
}

/// A container whose last lines belong in the report.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Log {
    pub pod: ObjectKey,
    pub container: String,
    /// Whether the run of interest is the one before the current one.
    pub previous: bool,
    pub is_running: bool,
    pub pod_created: Option<Timestamp>,
}

/// The part of a manifest that is to blame.
#[derive(Clone, Debug)]
pub(super) enum Spot {
    Object,
    /// The first of these fields of the pod's spec that is set.
    Pod(&'static [&'static str]),
    /// A field of the cause's container.
    Container(&'static str),
    /// The field that names this object.
    Reference(ObjectKey),
}

#[derive(Clone, Debug)]
pub struct Cause {
    pub rule: &'static Rule,
    subject: Subject,
    pub outlook: Outlook,
    pub message: String,
    /// From the object that was asked about to the one that shows the cause.
    pub chain: Vec<ObjectKey>,
    pub container: Option<String>,
    /// The server's own words, and other evidence.
    pub notes: Vec<String>,
    pub help: Option<String>,
    pub manifest: Option<Value>,
    pub log: Option<Log>,
    /// Why a cause that looks final may heal all the same.
    pub reprieve: Option<String>,
    /// How long a final cause must last before it is believed.
    pub patience: Duration,
    /// The pods that show it.
    pub(super) pods: BTreeSet<ObjectKey>,
    /// The objects that were asked about and have it.
    pub(super) affected: BTreeSet<ObjectKey>,
    spot: Spot,
}

impl Cause {
    pub(super) fn new(
        rule: &'static Rule,
        subject: impl Into<Subject>,
        outlook: Outlook,
        message: impl Into<String>,
    ) -> Self {
        Self {
            rule,
            subject: subject.into(),
            outlook,
            message: message.into(),
            chain: Vec::new(),
            container: None,
            notes: Vec::new(),
            help: None,
            manifest: None,
            log: None,
            reprieve: None,
            patience: CACHE_LAG,
            pods: BTreeSet::new(),
            affected: BTreeSet::new(),
            spot: Spot::Object,
        }
    }

    pub(super) fn note(mut self, note: impl Into<String>) -> Self {
        self.notes.push(note.into());
        self
    }

    /// Quotes a part of the cluster, unless it said nothing.
    pub(super) fn says(self, speaker: &str, words: &str) -> Self {
        if words.is_empty() { self } else { self.note(format!("{speaker} says: {}", words.trim())) }
    }

    pub(super) fn help(mut self, help: impl Into<String>) -> Self {
        self.help = Some(help.into());
        self
    }

    pub(super) fn at(mut self, spot: Spot) -> Self {
        self.spot = spot;
        self
    }

    pub(super) fn in_container(mut self, name: &str) -> Self {
        self.container = Some(name.to_owned());
        self
    }

    pub(super) fn with_log(mut self, pod: &Value, container: &str, previous: bool) -> Self {
        self.log = Some(Log {
            pod: ObjectKey::of(pod),
            container: container.to_owned(),
            previous,
            is_running: Container::all(pod).any(|it| it.name == container && it.is_running()),
            pod_created: time(pod, "metadata.creationTimestamp"),
        });
        self.in_container(container)
    }

    pub(super) fn after(mut self, patience: Duration) -> Self {
        self.patience = patience;
        self
    }

    pub(super) fn reprieved(mut self, reason: impl Into<String>) -> Self {
        if self.outlook == Outlook::Final {
            self.outlook = Outlook::MayHeal;
            self.reprieve = Some(reason.into());
        }
        self
    }

    /// Takes the verdict back if a remedy is on its way, or came after the failed attempt at `attempted`.
    pub(super) fn unless(self, supply: Supply, attempted: Option<Timestamp>) -> Self {
        // The server's times are whole seconds.
        let is_outdated =
            attempted.zip(supply.changed).is_some_and(|(at, changed)| at.as_second() < changed.as_second());
        match supply.coming {
            Some(what) => self.reprieved(format!("the install is still waiting for {what}, which might fix that")),
            None if is_outdated => self.reprieved("there has been no retry since its dependencies changed"),
            None if supply.is_possible => self.after(BENEFIT_OF_DOUBT),
            None => self,
        }
    }

    pub fn key(&self) -> CauseKey {
        CauseKey { rule: self.rule.name, subject: self.subject.clone() }
    }

    pub fn is_same(&self, other: &Self) -> bool {
        self.key() == other.key()
    }

    /// Keeps the graver account, or else the one that explains more.
    pub(super) fn absorb(&mut self, mut other: Self) {
        if (other.outlook, other.chain.len()) > (self.outlook, self.chain.len()) {
            std::mem::swap(self, &mut other);
        }
        self.pods.extend(other.pods);
        self.affected.extend(other.affected);
    }

    /// One line, to show while it is waited for.
    pub fn summary(&self) -> String {
        match &self.reprieve {
            Some(reprieve) => format!("{}, but {reprieve}", self.message),
            None => self.message.clone(),
        }
    }

    /// The field to blame in the manifest of an object of the chain.
    pub fn field_in(&self, item: &Item) -> FieldPath {
        let template = item.template();
        let found = match &self.spot {
            Spot::Object => None,
            Spot::Reference(key) => item.references.iter().find(|it| it.is_met_by(key)).map(|it| it.path.clone()),
            Spot::Pod(fields) => template.and_then(|template| {
                let field = fields.iter().find(|field| template.spec.has(field))?;
                Some(template.path("spec").join(*field))
            }),
            Spot::Container(field) => template.and_then(|template| {
                let is_meant =
                    |container: &Value| self.container.is_none() || container.text("name") == self.container.as_deref();
                Some(template.containers().find(|(_, container)| is_meant(container))?.0.join(*field))
            }),
        };
        found.unwrap_or_else(|| "metadata.name".into())
    }

    /// `component` is the first link of the chain, where there is a stack.
    pub fn finding(
        &self,
        severity: Severity,
        component: Option<&str>,
        log_lines: &[String],
        knowledge: &Knowledge,
    ) -> Finding {
        let mut finding = self.rule.finding(severity, &self.message);
        finding.notes.push(self.chain_text(component));
        finding.notes.extend(self.notes.iter().cloned());
        finding.notes.extend(self.reprieve.iter().map(|reprieve| format!("this may resolve itself, since {reprieve}")));
        if let Some(log) = self.log.as_ref().filter(|_| !log_lines.is_empty()) {
            let last = &log_lines[log_lines.len().saturating_sub(LINES_SHOWN)..];
            finding.notes.push(format!("the log of `{}` ends:\n{}", log.container, last.join("\n")));
        }
        let others: Vec<_> = self.affected.iter().filter(|key| !self.chain.contains(key)).collect();
        if !others.is_empty() {
            let mut names: Vec<_> = others.iter().take(AFFECTED_SHOWN).map(ToString::to_string).collect();
            names
                .extend((others.len() > AFFECTED_SHOWN).then(|| format!("and {} more", others.len() - AFFECTED_SHOWN)));
            finding.notes.push(format!("this also blocks {}", names.join(", ")));
        }
        finding.help.clone_from(&self.help);
        if let Some(found) = knowledge.signature_in(self.notes.iter().chain(log_lines).map(String::as_str)) {
            finding = found.explain(finding);
        }
        match &self.manifest {
            Some(manifest) => finding.manifest(manifest),
            None => finding,
        }
    }

    fn chain_text(&self, component: Option<&str>) -> String {
        let last_pod = self.chain.iter().rposition(|key| key.kind == kinds::POD);
        let mut links: Vec<String> = component.iter().map(|name| format!("component {name}")).collect();
        for (index, key) in self.chain.iter().enumerate() {
            let is_beside = index > 0 && self.chain[index - 1].namespace == key.namespace;
            let link = if is_beside { format!("{} {}", key.kind.kind, key.name) } else { key.to_string() };
            links.push(match self.pods.len() {
                pods @ 2.. if Some(index) == last_pod => format!("{link} (one of {})", count(pods, "pod")),
                _ => link,
            });
        }
        links.extend(self.container.iter().map(|name| format!("container {name}")));
        links.join(" → ")
    }
}
