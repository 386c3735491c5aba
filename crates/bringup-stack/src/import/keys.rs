//! Accounts for every key of another deployer's file, so that none is dropped in silence.

use std::collections::BTreeMap;

use bringup_model::{Finding, Span, did_you_mean};

use crate::field::Field;
use crate::rules::{ignored_key::IGNORED_KEY, unsupported_key::UNSUPPORTED_KEY};

/// The keys of one kind of map, with spaces between them.
pub(super) struct Keys {
    /// They are translated, or only describe.
    pub(super) read: &'static str,
    /// They tell the deployer how to work, and bringup has its own way.
    pub(super) unused: &'static str,
    /// bringup installs the same objects without them. Each comes with what to do.
    pub(super) skipped: &'static [(&'static str, &'static str)],
    /// Without them, bringup would install something else.
    pub(super) refused: &'static [(&'static str, &'static str)],
}

/// Gathers a file's moot keys, so that one note names them all.
#[derive(Default)]
pub(super) struct UnusedKeys(BTreeMap<String, Span>);

impl Keys {
    pub(super) fn report_keys(&self, map: Field<'_>, unused: &mut UnusedKeys) {
        for field in map.entries() {
            let is_among = |keys: &str| keys.split(' ').any(|key| key == field.key);
            let advice = |table: &[(&str, &'static str)]| table.iter().find(|row| is_among(row.0)).map(|row| row.1);
            let (skipped, refused) = (advice(self.skipped), advice(self.refused));
            if is_among(self.read) || skipped.or(refused).is_some() && asks_nothing(field) {
                continue;
            }
            // An excerpt would show the password.
            let place = Some(field.key_span()).filter(|_| !matches!(field.key, "username" | "password"));
            let finding = match (skipped, refused) {
                _ if is_among(self.unused) => {
                    unused.0.entry(field.key.to_owned()).or_insert_with(|| field.key_span());
                    continue;
                }
                (Some(help), _) => IGNORED_KEY.warning(format!("bringup ignores `{}`", field.key)).help(help),
                (_, Some(help)) => unsupported(format!("`{}`", field.key)).help(help),
                _ => {
                    let finding = UNSUPPORTED_KEY.error(format!("bringup doesn't know the key `{}`", field.key));
                    let known = self.read.split(' ').chain(self.unused.split(' '));
                    Finding { help: did_you_mean(field.key, known), ..finding }
                }
            };
            map.report(match place {
                Some(place) => finding.label(place, ""),
                None => finding.note(format!("it is at {}", field.key_span())),
            });
        }
    }
}

impl UnusedKeys {
    pub(super) fn report(self, file: Field<'_>) {
        let Some(first) = self.0.values().min_by_key(|span| span.range.start) else { return };
        let keys: Vec<&str> = self.0.keys().map(String::as_str).collect();
        let finding = IGNORED_KEY.note(format!("bringup doesn't use `{}`", keys.join("`, `")));
        file.report(
            finding.label(first.clone(), "").note("bringup handles ordering, waiting, validation and upgrades itself"),
        );
    }
}

pub(super) fn unsupported(what: impl std::fmt::Display) -> Finding {
    UNSUPPORTED_KEY.error(format!("bringup doesn't support {what}"))
}

fn asks_nothing(field: Field<'_>) -> bool {
    use serde_json::json;
    [json!(null), json!(false), json!(""), json!([]), json!({})].contains(&field.node.to_value())
}
