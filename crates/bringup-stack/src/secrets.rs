//! Keeps secret values out of messages.

use std::cmp::Reverse;
use std::collections::BTreeSet;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use base64::prelude::{BASE64_STANDARD, Engine};
use bringup_model::secret::{MASK, mask, reveals};
use bringup_model::{Finding, Label, Source};
use serde_json::Value;

/// A shorter line of a long secret, such as a closing brace, would mask text that has nothing to do with it.
const SHORTEST_MASKED_LINE: usize = 8;

/// Secret texts, and the spellings that charts give them. Clones share them.
#[derive(Clone, Default)]
pub(crate) struct Secrets(Arc<Mutex<BTreeSet<String>>>);

impl Secrets {
    fn all(&self) -> MutexGuard<'_, BTreeSet<String>> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }

    pub(crate) fn add(&self, text: &str) {
        let quoted = Value::from(text).to_string();
        let spellings = [text, &BASE64_STANDARD.encode(text), &quoted[1..quoted.len() - 1], &text.replace('\'', "''")];
        let lines = text.lines().map(str::trim).filter(|line| line.len() >= SHORTEST_MASKED_LINE);
        self.all().extend(spellings.into_iter().chain(lines).filter(|text| !text.is_empty()).map(str::to_owned));
    }

    pub(crate) fn add_all(&self, value: &Value) {
        if value.is_number() {
            self.add(&value.to_string());
        }
        for text in strings(value) {
            self.add(text);
        }
    }

    /// What was computed from a secret is secret too: that is, each text that comes out otherwise from masked inputs.
    pub(crate) fn add_derived(&self, result: &Value, inputs: Value, compute: impl Fn(&Value) -> Option<Value>) {
        let masked = self.mask_value(inputs);
        let control = compute(&masked).unwrap_or(masked);
        let public: BTreeSet<&str> = strings(&control).into_iter().collect();
        for text in strings(result) {
            if !public.contains(text) && !self.is_in(text) {
                self.add(text);
            }
        }
    }

    pub(crate) fn is_any(&self) -> bool {
        !self.all().is_empty()
    }

    pub(crate) fn is_in(&self, text: &str) -> bool {
        self.all().iter().any(|secret| reveals(text, secret))
    }

    /// The longest first, so that masking one never leaves the rest of another.
    pub(crate) fn list(&self) -> Vec<String> {
        let mut all: Vec<String> = self.all().iter().cloned().collect();
        all.sort_by_key(|text| Reverse(text.len()));
        all
    }

    fn mask(&self, text: &str) -> String {
        mask(text, &self.list())
    }

    pub(crate) fn mask_value(&self, value: Value) -> Value {
        match value {
            Value::String(text) => self.mask(&text).into(),
            Value::Number(number) if self.all().contains(&number.to_string()) => MASK.into(),
            Value::Array(items) => items.into_iter().map(|item| self.mask_value(item)).collect(),
            Value::Object(map) => map.into_iter().map(|(key, item)| (self.mask(&key), self.mask_value(item))).collect(),
            other => other,
        }
    }

    pub(crate) fn mask_finding(&self, mut finding: Finding) -> Finding {
        for text in [&mut finding.message].into_iter().chain(&mut finding.notes).chain(&mut finding.help) {
            *text = self.mask(text);
        }
        let is_shown = |label: &&mut Label| !label.span.is_confidential() && self.is_in(&label.span.source.text);
        for label in finding.labels.iter_mut().filter(is_shown) {
            let source = &label.span.source;
            let (before, after) = source.text.split_at(label.span.first_line().start);
            let before = self.mask(before);
            let start = before.len();
            label.span = Source::new(source.name.clone(), before + &self.mask(after)).span(start..start);
        }
        finding
    }
}

fn strings(value: &Value) -> Vec<&str> {
    match value {
        Value::String(text) => vec![text],
        Value::Array(items) => items.iter().flat_map(strings).collect(),
        Value::Object(map) => map.values().flat_map(strings).collect(),
        _ => Vec::new(),
    }
}
