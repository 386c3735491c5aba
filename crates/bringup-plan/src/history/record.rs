//! The Secrets that a run writes for its revision.

use std::collections::BTreeSet;

use bringup_model::{Component, Json, Origin, Role, kinds};
use serde_json::Value;

use super::content::{Content, Settings};
use super::{Action, Chart, Entry, History, Part, Revision, Status};
use crate::{Item, PlanData};

pub struct Recording {
    pub number: u32,
    /// They go first, so that no revision names a part that isn't there.
    pub parts: Vec<Value>,
    pub revision: Value,
}

/// How a run has ended.
#[derive(Clone, Debug)]
pub struct Outcome {
    pub is_complete: bool,
    pub ready_components: BTreeSet<String>,
}

impl History {
    /// Adds an unfinished revision.
    pub fn open(&mut self, plan: &PlanData, user: &str) -> Recording {
        let mut revision = self.next(plan, user);
        for name in plan.changed_components() {
            revision.components.insert(name.to_owned(), Entry::default());
        }
        self.add(revision, Vec::new())
    }

    /// Whether a run that changed nothing has something to record: that what had failed is ready now.
    pub fn is_redeemed_by(&self, plan: &PlanData, outcome: &Outcome) -> bool {
        outcome.is_complete && !plan.options.deletes && self.newest().is_some_and(|it| !it.is_good(&plan.options.only))
    }

    /// Finishes the revision that the run has opened, or else adds one.
    pub fn close(&mut self, plan: &PlanData, opened: Option<u32>, outcome: &Outcome, user: &str) -> Recording {
        let opened = self.revisions.pop_if(|newest| Some(newest.number) == opened);
        let (mut revision, mut parts) = (self.next(plan, user), Vec::new());
        revision.number = opened.map_or(revision.number, |it| it.number);
        revision.status = if outcome.is_complete { Status::Succeeded } else { Status::Failed };
        let changed = plan.changed_components();
        revision.components.retain(|name, entry| {
            let leaves = plan.may_remove_from(name) && !plan.keeps_component(name);
            entry.ready &= !leaves || !changed.contains(name.as_str());
            !leaves || !outcome.is_complete
        });
        for (index, component) in plan.components().filter(|_| !plan.options.deletes) {
            let name = &component.name;
            if component.deferral.is_some() || component.is_external {
                continue;
            }
            let items = plan.items.iter().map(|(_, item)| item);
            let objects = items.filter(|it| it.components.contains(&index) && is_from_source(it)).map(|it| &it.object);
            let content = Content::of(component, objects, Some(&plan.stack.secrets));
            let content = Some(self.part(revision.number, content, &mut parts));
            let was_ready = revision.components.get(name).is_some_and(|it| it.ready && it.content == content);
            let release = plan.releases.get(&index).map(|state| state.revision + i64::from(state.is_changed));
            let ready = was_ready || outcome.ready_components.contains(name);
            revision.components.insert(name.clone(), Entry { ready, chart: chart_of(component, release), content });
        }
        revision.settings = Some(self.part(revision.number, Settings::of(&plan.stack), &mut parts));
        self.add(revision, parts)
    }

    /// Adds a first revision for what the cluster has already. `None` stands for a component that can't be read.
    pub fn found(&mut self, plan: &PlanData, components: &[(String, Option<Component>)]) -> Recording {
        let mut revision =
            Revision { number: 1, status: Status::Succeeded, action: Action::Found, ..Revision::default() };
        let mut parts = Vec::new();
        for (name, component) in components {
            let entry = component.as_ref().map(|component| Entry {
                ready: true,
                chart: chart_of(component, component.release.as_ref().and_then(|it| it.restores)),
                content: Some(self.part(1, Content::of(component, component.objects.iter(), None), &mut parts)),
            });
            revision.components.insert(name.clone(), entry.unwrap_or_default());
        }
        revision.settings = Some(self.part(1, Settings::of(&plan.stack), &mut parts));
        self.add(revision, parts)
    }

    fn next(&self, plan: &PlanData, user: &str) -> Revision {
        let Revision { number, components, settings, .. } = self.newest().cloned().unwrap_or_default();
        let action = match &plan.options.rollback {
            Some(_) => Action::Rollback,
            None if plan.options.deletes => Action::Delete,
            None => Action::Apply,
        };
        Revision {
            number: number + 1,
            action,
            restores: plan.options.rollback.as_ref().and_then(|rollback| rollback.to),
            only: plan.options.only.clone(),
            user: user.to_owned(),
            playbooks: plan
                .components()
                .filter(|(_, it)| it.is_external && !plan.options.deletes)
                .map(|(_, it)| it.name.clone())
                .collect(),
            components,
            settings,
            ..Revision::default()
        }
    }

    fn part(&self, number: u32, (content, digest): (Value, String), secrets: &mut Vec<Value>) -> Part {
        let known = self.revisions.iter().flat_map(Revision::parts).find(|part| part.digest == digest).cloned();
        known.unwrap_or_else(|| self.encode_part(number, &content, digest, secrets))
    }

    fn add(&mut self, revision: Revision, parts: Vec<Value>) -> Recording {
        let recording = Recording { number: revision.number, parts, revision: self.encode(&revision) };
        self.revisions.push(revision);
        recording
    }
}

/// A plan adds the namespaces and the remedies' objects by itself.
fn is_from_source(item: &Item) -> bool {
    let is_namespace = item.role == Role::CreateOnly && item.is(&kinds::NAMESPACE);
    item.origin.is_written() || !is_namespace && !matches!(item.origin, Origin::Generated)
}

fn chart_of(component: &Component, revision: Option<i64>) -> Option<Chart> {
    let [name, version] =
        ["name", "version"].map(|key| Some(component.release.as_ref()?.metadata.text_or_empty(key).to_owned()));
    Some(Chart { name: name?, version: version?, revision: revision? })
}
