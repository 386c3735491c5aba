//! Where the values of secret variables come from.

use std::env;
use std::path::{Path, PathBuf};
use std::process::Command;

use bringup_model::yaml::{Content, Node};
use serde_json::{Value, json};

use crate::field::Field;
use crate::process;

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

    /// The program, if it is one of the stack's own files.
    pub(super) fn script(&self) -> Option<PathBuf> {
        let Self::Command { words, folder } = self else { return None };
        words.first().filter(|program| program.contains('/') && !program.starts_with('/')).map(|it| folder.join(it))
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
