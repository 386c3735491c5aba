//! Where secret values come from, and keeping them out of messages.

use std::cmp::Reverse;
use std::collections::BTreeSet;
use std::env;
use std::path::{Path, PathBuf};
use std::process::Command;

use base64::prelude::{BASE64_STANDARD, Engine};
use bringup_model::yaml::{Content, Node};
use bringup_model::{Finding, Source};
use serde_json::{Value, json};

use crate::field::Field;
use crate::process;

const MASK: &str = "***";
/// A shorter line of a long secret, such as a closing brace, would mask text that has nothing to do with it.
const SHORTEST_MASKED_LINE: usize = 8;

#[derive(Clone, Debug)]
pub(super) enum Secret {
    Environment(String),
    Command { words: Vec<String>, folder: PathBuf },
}

impl Secret {
    /// Whether this is a map whose only key is `secret`, with a map under it.
    pub(super) fn is_declared_by(node: &Node) -> bool {
        matches!(node.entries(), [only] if only.key == "secret" && matches!(only.value.content, Content::Map(_)))
    }

    pub(super) fn read(variable: Field<'_>) -> Option<Self> {
        let record = variable.record(&["secret"]).get("secret")?.record(&["env", "command"]);
        let field = record.one_of(&["env", "command"])?;
        if field.span().text().contains("${{") {
            return field.refuse("the source of a secret can't hold an expression; override it in an environment");
        }
        match field.key {
            "env" => field.text().map(Self::Environment),
            _ if field.node.items().is_empty() => field.expected("a list: the program, then its arguments"),
            _ => Some(Self::Command { words: record.texts("command"), folder: field.folder().to_owned() }),
        }
    }

    pub(super) fn written(&self) -> Value {
        match self {
            Self::Environment(name) => json!({"secret": {"env": name}}),
            Self::Command { words, .. } => json!({"secret": {"command": words}}),
        }
    }

    pub(super) fn fetch(&self) -> Result<String, String> {
        match self {
            Self::Environment(name) => env::var(name)
                .ok()
                .filter(|text| !text.is_empty())
                .ok_or_else(|| format!("the environment variable `{name}` is unset or empty")),
            Self::Command { words, folder } => run(words, folder),
        }
    }
}

fn run(words: &[String], folder: &Path) -> Result<String, String> {
    let (program, arguments) = words.split_first().ok_or("its command is empty")?;
    let cannot_run = |error| format!("could not run `{program}`: {error}");
    let folder = std::path::absolute(folder.join(".")).map_err(cannot_run)?;
    let path = if program.contains('/') { folder.join(program) } else { program.into() };
    let output = bringup_tools::janitor::run(Command::new(path).args(arguments).current_dir(folder), "");
    let output = output.map_err(cannot_run)?;
    if !output.status.success() {
        return Err(format!("`{program}` failed: {}", process::error_output(&output)));
    }
    let text =
        String::from_utf8(output.stdout).map_err(|_| format!("`{program}` printed something that is not text"))?;
    // The line break after a password is no part of it, but the one that ends a key file is.
    let line = text.trim_end_matches(['\r', '\n']);
    match line {
        "" => Err(format!("`{program}` printed nothing")),
        _ if line.contains('\n') => Ok(text),
        _ => Ok(line.to_owned()),
    }
}

/// Secret texts, and the spellings that charts give them.
#[derive(Default)]
pub(crate) struct Secrets(BTreeSet<String>);

impl Secrets {
    pub(super) fn add(&mut self, text: &str) {
        let quoted = Value::from(text).to_string();
        let spellings = [text, &BASE64_STANDARD.encode(text), &quoted[1..quoted.len() - 1], &text.replace('\'', "''")];
        let lines = text.lines().map(str::trim).filter(|line| line.len() >= SHORTEST_MASKED_LINE);
        self.0.extend(spellings.into_iter().chain(lines).filter(|text| !text.is_empty()).map(str::to_owned));
    }

    pub(super) fn add_all(&mut self, value: &Value) {
        if value.is_number() {
            self.add(&value.to_string());
        }
        for text in strings(value) {
            self.add(text);
        }
    }

    /// What was computed from a secret is secret too: that is, each text that comes out otherwise from masked inputs.
    pub(super) fn add_derived(&mut self, result: &Value, inputs: Value, compute: impl Fn(&Value) -> Option<Value>) {
        let masked = self.mask_value(inputs);
        let control = compute(&masked).unwrap_or(masked);
        let public: BTreeSet<&str> = strings(&control).into_iter().collect();
        for text in strings(result) {
            if !public.contains(text) && !self.is_in(text) {
                self.add(text);
            }
        }
    }

    pub(super) fn is_in(&self, text: &str) -> bool {
        self.0.iter().any(|secret| text.contains(secret))
    }

    /// The longest first, so that masking one never leaves the rest of another.
    pub(crate) fn list(&self) -> Vec<String> {
        let mut all: Vec<String> = self.0.iter().cloned().collect();
        all.sort_by_key(|text| Reverse(text.len()));
        all
    }

    fn mask(&self, text: &str) -> String {
        self.list().iter().fold(text.to_owned(), |text, secret| text.replace(secret, MASK))
    }

    pub(super) fn mask_value(&self, value: Value) -> Value {
        match value {
            Value::String(text) => self.mask(&text).into(),
            Value::Number(number) if self.0.contains(&number.to_string()) => MASK.into(),
            Value::Array(items) => items.into_iter().map(|item| self.mask_value(item)).collect(),
            Value::Object(map) => map.into_iter().map(|(key, item)| (self.mask(&key), self.mask_value(item))).collect(),
            other => other,
        }
    }

    pub(crate) fn mask_finding(&self, mut finding: Finding) -> Finding {
        for text in [&mut finding.message].into_iter().chain(&mut finding.notes).chain(&mut finding.help) {
            *text = self.mask(text);
        }
        for label in finding.labels.iter_mut().filter(|label| self.is_in(&label.span.source.text)) {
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
