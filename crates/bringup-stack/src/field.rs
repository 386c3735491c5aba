//! Reads typed values from a YAML tree. A wrong value is reported and reads as absent, so one pass finds every error.

use std::cell::RefCell;
use std::ops::Range;
use std::path::Path;
use std::sync::Arc;
use std::time::Duration;

use bringup_model::yaml::{Content, Node};
use bringup_model::{Finding, ObjectPattern, Source, Span, Spanned, login_in};
use serde_json::Value;

use crate::error::suggest;
use crate::files::Place;
use crate::rules;
use crate::rules::invalid_stack_file::INVALID_STACK_FILE;

/// The tags with which expanding an expression marks its node. No tag written in YAML has a space.
pub(crate) mod mark {
    /// It was not evaluated, or its failure is reported already.
    pub(crate) const UNKNOWN: &str = " unknown";
    /// It waits for a playbook's output.
    pub(crate) const PENDING: &str = " pending";
    pub(crate) const SECRET: &str = " secret";
}

pub(crate) struct Reader {
    pub(crate) source: Arc<Source>,
    findings: RefCell<Vec<Finding>>,
}

impl Reader {
    pub(crate) fn new(source: &Arc<Source>) -> Self {
        Self { source: Arc::clone(source), findings: RefCell::default() }
    }

    pub(crate) fn field<'a>(&'a self, key: &'a str, node: &'a Node) -> Field<'a> {
        Field { reader: self, key, key_range: &node.range, node }
    }

    pub(crate) fn take_findings(&self) -> Vec<Finding> {
        self.findings.take()
    }
}

#[derive(Clone, Copy)]
pub(crate) struct Field<'a> {
    reader: &'a Reader,
    pub(crate) key: &'a str,
    key_range: &'a Range<usize>,
    pub(crate) node: &'a Node,
}

impl<'a> Field<'a> {
    pub(crate) fn span(self) -> Span {
        self.reader.source.span(self.node.range.clone())
    }

    pub(crate) fn key_span(self) -> Span {
        self.reader.source.span(self.key_range.clone())
    }

    pub(crate) fn spanned<T>(self, value: T) -> Spanned<T> {
        Spanned { value, span: self.span() }
    }

    pub(crate) fn report(self, finding: Finding) {
        self.reader.findings.borrow_mut().push(finding);
    }

    pub(crate) fn error(self, message: impl Into<String>) -> Finding {
        let span = if self.node.as_scalar().is_some() && !self.node.is_null() { self.span() } else { self.key_span() };
        INVALID_STACK_FILE.error(message).label(span, "")
    }

    pub(crate) fn refuse<T>(self, message: impl Into<String>) -> Option<T> {
        self.report(self.error(message));
        None
    }

    pub(crate) fn expected<T>(self, form: &str) -> Option<T> {
        match self.node.tag.as_deref() {
            Some(mark::UNKNOWN) => None,
            Some(mark::PENDING) => {
                self.refuse(format!("`{}` must be known from the start, but waits for a playbook's output", self.key))
            }
            _ => self.refuse(format!("`{}` must be {form}", self.key)),
        }
    }

    pub(crate) fn is_pending(self) -> bool {
        self.node.tag.as_deref() == Some(mark::PENDING)
    }

    pub(crate) fn is_map(self) -> bool {
        matches!(self.node.content, Content::Map(_))
    }

    /// A number counts as the text that is written, so `4.10` stays whole.
    pub(crate) fn text(self) -> Option<String> {
        match self.node.as_scalar() {
            _ if self.node.tag.as_deref() == Some(mark::SECRET) => self.refuse(format!(
                "`{}` can't hold a secret here, since names, paths and versions are printed in output",
                self.key
            )),
            Some(Value::String(text)) if !text.is_empty() => Some(text.clone()),
            Some(Value::Number(number)) => {
                let written = self.span().text().to_owned();
                Some(if written.starts_with(|c: char| c.is_ascii_digit()) { written } else { number.to_string() })
            }
            Some(Value::Bool(_)) => self.expected("text; put it in quotes"),
            _ => self.expected("text"),
        }
    }

    pub(crate) fn boolean(self) -> Option<bool> {
        self.node.as_scalar().and_then(Value::as_bool).or_else(|| self.expected("`true` or `false`"))
    }

    pub(crate) fn choice(self, choices: &[&'static str]) -> Option<&'static str> {
        let text = self.text()?;
        let choice = choices.iter().copied().find(|choice| *choice == text);
        if choice.is_none() {
            self.report(suggest(self.error(format!("`{}` can't be `{text}`", self.key)), &text, choices.to_vec()));
        }
        choice
    }

    /// A name that Kubernetes takes for a namespace or a label's value.
    pub(crate) fn name(self) -> Option<String> {
        let text = self.text()?;
        if is_name(&text) { Some(text) } else { self.expected(NAME_FORM) }
    }

    /// Relative to the file in which it is written.
    pub(crate) fn place(self) -> Option<Place> {
        Some(Place::new(self.folder(), &self.text()?, self.span()))
    }

    pub(crate) fn folder(self) -> &'a Path {
        Path::new(&self.reader.source.name).parent().unwrap_or(Path::new(""))
    }

    pub(crate) fn pattern(self) -> Option<Spanned<ObjectPattern>> {
        let pattern = ObjectPattern::parse(&self.text()?);
        Some(self.spanned(pattern.or_else(|| self.expected(PATTERN_FORM))?))
    }

    pub(crate) fn duration(self) -> Option<Duration> {
        duration(&self.text()?).or_else(|| self.expected("a duration, such as `30s`, `15m` or `1h30m`"))
    }

    /// In lower-case hexadecimal, without the `sha256:` that may stand before it.
    pub(crate) fn sha256(self) -> Option<String> {
        let text = self.text()?.trim_start_matches("sha256:").to_ascii_lowercase();
        let is_digest = text.len() == 64 && text.chars().all(|c| c.is_ascii_hexdigit());
        if is_digest { Some(text) } else { self.expected("a SHA-256, which has 64 hexadecimal digits") }
    }

    /// One that is shown and passed to programs, and so may have no password.
    pub(crate) fn url(self, help: &str) -> Option<String> {
        let text = self.text()?;
        if login_in(&text).is_some_and(|login| login.contains(':') || !text.starts_with("ssh://")) {
            self.report(INVALID_STACK_FILE.error(format!("`{}` must not hold a password", self.key)).help(help));
        }
        Some(text)
    }

    /// A map of any content, which may hold secrets and wait for outputs.
    pub(crate) fn free_map(self) -> Option<Value> {
        match self.node.content {
            Content::Map(_) => Some(self.node.to_value()),
            _ if self.is_pending() => None,
            _ => self.expected("a map"),
        }
    }

    /// A single value counts as a list of one.
    pub(crate) fn items(self) -> impl Iterator<Item = Self> {
        let nodes = match &self.node.content {
            Content::List(items) => items.as_slice(),
            _ => std::slice::from_ref(self.node),
        };
        nodes.iter().map(move |node| Self { node, key_range: &node.range, ..self })
    }

    /// The entries of a map whose keys the user chooses.
    pub(crate) fn entries(self) -> impl Iterator<Item = Self> {
        if !self.is_map() {
            self.expected::<()>("a map");
        }
        let entries = self.node.entries().iter();
        entries.map(move |entry| Self { key: &entry.key, key_range: &entry.key_range, node: &entry.value, ..self })
    }

    /// A map that may have only these keys.
    pub(crate) fn record(self, keys: &'static [&'static str]) -> Record<'a> {
        let mut misspelled = Vec::new();
        let fields: Vec<Self> = self.entries().collect();
        for field in fields.iter().filter(|field| !keys.contains(&field.key)) {
            misspelled.extend(bringup_model::closest(field.key, keys.iter().copied()));
            self.report(rules::unknown_key::report(*field, keys));
        }
        Record { whole: self, fields, misspelled }
    }
}

pub(crate) struct Record<'a> {
    whole: Field<'a>,
    fields: Vec<Field<'a>>,
    /// Keys whose absence is explained by a slip that is reported already.
    misspelled: Vec<&'static str>,
}

impl<'a> Record<'a> {
    /// One map whose keys are written in several files. Only the `additive` keys may be in more than one.
    pub(crate) fn merged(records: impl IntoIterator<Item = Self>, additive: &[&str]) -> Option<Self> {
        records.into_iter().reduce(|mut whole, part| {
            for field in part.fields.iter().filter(|field| !additive.contains(&field.key)) {
                if let Some(first) = whole.get(field.key) {
                    let finding = INVALID_STACK_FILE.error(format!("two files set `{}`", field.key));
                    let finding = finding.label(field.key_span(), "").label(first.key_span(), "the first");
                    field.report(finding.help("keep one, and let it read a variable where stacks differ"));
                }
            }
            whole.fields.extend(part.fields);
            whole.misspelled.extend(part.misspelled);
            whole
        })
    }

    /// A key without a value counts as absent.
    pub(crate) fn all(&self, key: &str) -> std::vec::IntoIter<Field<'a>> {
        let is_given = |field: &Field<'a>| field.key == key && (!field.node.is_null() || field.node.tag.is_some());
        self.fields.iter().copied().filter(is_given).collect::<Vec<_>>().into_iter()
    }

    pub(crate) fn get(&self, key: &str) -> Option<Field<'a>> {
        self.all(key).next()
    }

    pub(crate) fn require(&self, key: &str) -> Option<Field<'a>> {
        self.one_of(&[key])
    }

    pub(crate) fn one_of(&self, keys: &[&str]) -> Option<Field<'a>> {
        let mut given = keys.iter().filter_map(|key| self.get(key));
        match (given.next(), given.next()) {
            (Some(first), Some(second)) => {
                let message = format!("`{}` and `{}` can't be used together", first.key, second.key);
                let finding = INVALID_STACK_FILE.error(message);
                self.whole.report(finding.label(second.key_span(), "").label(first.key_span(), ""));
                None
            }
            (None, _) if self.whole.is_map() && !keys.iter().any(|key| self.misspelled.contains(key)) => {
                let one_of = if keys.len() > 1 { "one of " } else { "" };
                self.whole.refuse(format!("{one_of}`{}` is missing here", keys.join("`, `")))
            }
            (only, _) => only,
        }
    }

    pub(crate) fn text(&self, key: &str) -> Option<String> {
        self.get(key)?.text()
    }

    pub(crate) fn items(&self, key: &str) -> impl Iterator<Item = Field<'a>> + use<'a> {
        self.all(key).flat_map(Field::items)
    }

    pub(crate) fn entries(&self, key: &str) -> impl Iterator<Item = Field<'a>> + use<'a> {
        self.all(key).flat_map(Field::entries)
    }

    pub(crate) fn texts(&self, key: &str) -> Vec<String> {
        self.items(key).filter_map(Field::text).collect()
    }
}

pub(crate) const NAME_FORM: &str = "at most 63 lower-case letters, digits and inner hyphens";
pub(crate) const PATTERN_FORM: &str = "`Kind`, `Kind/name` or `Kind/namespace/name`";

pub(crate) fn is_name(text: &str) -> bool {
    (1..=63).contains(&text.len())
        && text.chars().all(|c| c.is_ascii_lowercase() || c.is_ascii_digit() || c == '-')
        && text.trim_matches('-') == text
}

fn duration(text: &str) -> Option<Duration> {
    let seconds = text.split_inclusive(['h', 'm', 's']).try_fold(0, |total: u64, part| {
        let (number, unit) = [('h', 3600), ('m', 60), ('s', 1)]
            .into_iter()
            .find_map(|(letter, seconds)| Some((part.strip_suffix(letter)?, seconds)))?;
        total.checked_add(u64::from(number.parse::<u32>().ok()?) * unit)
    })?;
    (seconds > 0).then(|| Duration::from_secs(seconds))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_duration_needs_its_units() {
        assert_eq!(duration("1h30m5s"), Some(Duration::from_secs(5405)));
        for text in ["30", "5ms", "1.5h", "-1s", "0s", "m", "99999999999999h"] {
            assert_eq!(duration(text), None, "{text}");
        }
    }
}
