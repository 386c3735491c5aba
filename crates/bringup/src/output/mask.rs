//! Keeps secrets, and a cluster's or a file's control characters, out of the output.

use std::sync::{PoisonError, RwLock};

use serde_json::Value;

const BEYOND_CHANCE: usize = 16;
const NAMING_KEYS: &str = "name event severity status outcome action component components heldBack stack environments context \
                           file files path field node xname";
const NAMING_MAPS: &str = "object chart images";
/// Below these, the keys are the user's own.
const USERS_KEYS: &str = "before after value";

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

    /// The names by which a program finds things stay whole, unless a secret is too long to be in one by chance.
    pub(super) fn hide_in(&self, value: &mut Value) {
        let secrets = self.0.read().unwrap_or_else(PoisonError::into_inner);
        let distinctive = &secrets[..secrets.partition_point(|it| it.len() >= BEYOND_CHANCE)];
        hide_all(value, &secrets, distinctive);
    }

    /// Text that is safe to send to a terminal.
    pub(super) fn clean(&self, text: &str) -> String {
        self.hide(text).replace(|c: char| c.is_control() && c != '\n' && c != '\t', "\u{fffd}")
    }
}

fn hide_all(value: &mut Value, secrets: &[String], in_names: &[String]) {
    match value {
        Value::String(text) => *text = bringup_model::secret::mask(text, secrets),
        Value::Array(items) => items.iter_mut().for_each(|item| hide_all(item, secrets, in_names)),
        Value::Object(map) => {
            for (key, item) in map {
                let is_one_of = |keys: &str| keys.split(' ').any(|it| it == key);
                let is_name =
                    is_one_of(NAMING_KEYS) && !item.is_object() && !item[0].is_object() || is_one_of(NAMING_MAPS);
                hide_all(
                    item,
                    if is_name { in_names } else { secrets },
                    if is_one_of(USERS_KEYS) { secrets } else { in_names },
                );
            }
        }
        _ => {}
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_password_that_is_a_word_leaves_names_as_they_are() {
        let mask = Mask::default();
        mask.add(vec!["postgres".to_owned(), "Zx81-too-long-for-chance".to_owned()]);
        let document = |short: &str, long: &str| {
            let names = serde_json::json!({"object": {"name": "postgres"}, "images": [{"after": "postgres:16"}], "component": "postgres"});
            serde_json::json!([names, {"message": short, "after": {"name": short}, "file": long}])
        };
        let mut value = document("postgres", "Zx81-too-long-for-chance");
        mask.hide_in(&mut value);
        assert_eq!(value, document("***", "***"));
    }

    #[test]
    fn secrets_and_escape_sequences_never_reach_the_terminal() {
        let mask = Mask::default();
        mask.add(vec!["pass".to_owned(), "password1\nsecond line".to_owned(), String::new()]);
        assert_eq!(mask.clean("a password1 b \x1b[2J second line"), "a *** b \u{fffd}[2J ***");
    }
}
