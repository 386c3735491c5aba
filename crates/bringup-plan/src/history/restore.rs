//! Makes a stack of a revision.

use std::collections::BTreeMap;

use bringup_model::{Fault, Stack};
use serde_json::Value;

use super::content::{Content, Settings};
use super::{Entry, History, Revision, is_selected};

impl History {
    /// The selected components as the target has them, and the others as they are now.
    fn entries<'a>(&'a self, target: &'a Revision, only: &[String]) -> BTreeMap<&'a String, (u32, &'a Entry)> {
        let of = |revision: &'a Revision, is_wanted: bool| {
            let all = revision.components.iter().map(|(name, entry)| (name, (revision.number, entry)));
            all.filter(|(name, _)| is_selected(only, name) == is_wanted).collect::<Vec<_>>()
        };
        of(target, true).into_iter().chain(of(self.newest().unwrap_or(target), false)).collect()
    }

    /// The names of the Secrets that [`Self::restore`] needs.
    pub fn wanted<'a>(&'a self, target: &'a Revision, only: &[String]) -> Vec<&'a String> {
        let parts = self.entries(target, only).into_values().filter_map(|(_, entry)| entry.content.as_ref());
        parts.chain(&target.settings).flat_map(|part| &part.secrets).collect()
    }

    /// The stack lacks its name.
    pub fn restore(&self, target: &Revision, only: &[String], secrets: &[Value]) -> Result<Stack, Fault> {
        let settings = target.settings.as_ref().map(|part| part.decode::<Settings>(secrets)).transpose()?;
        let mut stack = settings.unwrap_or_default().into_stack(&format!("revision {}", target.number));
        for (name, (number, entry)) in self.entries(target, only) {
            let Some(part) = &entry.content else { continue };
            let mut content: Content = part.decode(secrets)?;
            stack.secrets.append(&mut content.secrets);
            let release = entry.chart.as_ref().map(|chart| chart.revision);
            stack.components.push(content.into_component(name, &format!("revision {number}"), release));
        }
        stack.secrets.sort_by_key(|secret| std::cmp::Reverse(secret.len()));
        drop_needs_of_others(&mut stack);
        Ok(stack)
    }

    /// Those that have run after the target.
    pub fn playbooks_since(&self, target: &Revision) -> std::collections::BTreeSet<&String> {
        self.revisions.iter().filter(|it| it.number > target.number).flat_map(|it| &it.playbooks).collect()
    }
}

pub(super) fn drop_needs_of_others(stack: &mut Stack) {
    let names: Vec<_> = stack.components.iter().map(|it| it.name.clone()).collect();
    stack.components.iter_mut().for_each(|component| component.needs.retain(|need| names.contains(&need.value)));
}
