//! Keeps secrets, and a cluster's or a file's control characters, out of the output.

use std::sync::{PoisonError, RwLock};

use serde_json::Value;

/// The secrets, longest first, so that one which contains another is masked whole.
#[derive(Default)]
pub(super) struct Mask(RwLock<Vec<String>>);

impl Mask {
    pub(super) fn add(&self, secrets: Vec<String>) {
        let mut known = self.0.write().unwrap_or_else(PoisonError::into_inner);
        for secret in secrets {
            // An excerpt shows one line of a longer secret.
            known.extend(secret.lines().map(str::trim).filter(|line| line.len() > 3).map(str::to_owned));
            known.extend((!secret.is_empty()).then_some(secret));
        }
        known.sort_by(|one, other| other.len().cmp(&one.len()).then(one.cmp(other)));
        known.dedup();
    }

    pub(super) fn hide(&self, text: &str) -> String {
        let secrets = self.0.read().unwrap_or_else(PoisonError::into_inner);
        bringup_model::secret::mask(text, &secrets)
    }

    pub(super) fn hide_in(&self, value: &mut Value) {
        match value {
            Value::String(text) => *text = self.hide(text),
            Value::Array(items) => items.iter_mut().for_each(|item| self.hide_in(item)),
            Value::Object(map) => map.values_mut().for_each(|item| self.hide_in(item)),
            _ => {}
        }
    }

    /// Text that is safe to send to a terminal.
    pub(super) fn clean(&self, text: &str) -> String {
        self.hide(text).replace(|c: char| c.is_control() && c != '\n' && c != '\t', "\u{fffd}")
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn secrets_and_escape_sequences_never_reach_the_terminal() {
        let mask = Mask::default();
        mask.add(vec!["pass".to_owned(), "password1\nsecond line".to_owned(), String::new()]);
        assert_eq!(mask.clean("a password1 b \x1b[2J second line"), "a *** b \u{fffd}[2J ***");
    }
}
