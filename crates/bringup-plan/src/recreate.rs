//! Recreating an object whose immutable field changes, where the user consents.

use bringup_model::{Finding, ObjectKey};

use crate::removal::Purge;
use crate::rules::IMMUTABLE_FIELD;
use crate::rules::pattern_for;
use crate::{Change, Plan};

impl Plan {
    /// Turns the checks' findings of immutable fields into replacements, for the objects that the options name.
    pub fn recreate_as_asked(&mut self) {
        let subject = |finding: &Finding| {
            finding
                .object
                .clone()
                .filter(|key| finding.rule.name == IMMUTABLE_FIELD.name && Purge::of(&key.kind).is_none())
        };
        let is_asked = |key: &ObjectKey| self.options.recreate.iter().any(|pattern| pattern.matches(key));
        let asked: Vec<ObjectKey> = self.findings.iter().filter_map(subject).filter(is_asked).collect();
        self.findings.retain(|finding| subject(finding).is_none_or(|key| !asked.contains(&key)));
        for finding in &mut self.findings {
            let Some(key) = subject(finding) else { continue };
            let pattern = pattern_for(&key);
            finding.help =
                Some(format!("keep the live value, or delete and create it anew with `--recreate {pattern}`"));
        }
        for item in self.items.iter_mut().filter(|item| item.hook().is_none() && asked.contains(&item.key)) {
            (item.change, item.migrates) = (Change::Replace, false);
            item.ceded.clear();
        }
    }
}
