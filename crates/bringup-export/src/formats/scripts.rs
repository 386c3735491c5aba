//! The shell scripts that run before and after a part's release, for Helm and helmfile alike.

use bringup_model::ObjectKey;

use crate::files::Files;
use crate::part::Part;
use crate::signal::Signal;
use crate::waits::Wait;

pub(super) struct Scripts {
    /// Paths in the bundle.
    pub(super) before: Option<String>,
    pub(super) after: Option<String>,
}

pub(super) fn write_library(files: &mut Files) {
    files.text("steps.sh", include_str!("steps.sh"));
}

/// One line of shell in which each word stays one word.
pub(super) fn command<S: AsRef<str>>(words: impl IntoIterator<Item = S>) -> String {
    let quoted = |word: S| match word.as_ref() {
        word if !word.is_empty() && word.chars().all(|c| c.is_ascii_alphanumeric() || "-_./=:".contains(c)) => {
            word.to_owned()
        }
        word => format!("'{}'", word.replace('\'', r"'\''")),
    };
    words.into_iter().map(quoted).collect::<Vec<_>>().join(" ") + "\n"
}

pub(super) fn write(part: &Part, files: &mut Files) -> Scripts {
    let folder = part.folder();
    let mut before = String::new();
    for (kind, version) in &part.waits.late_kinds {
        before += &command([
            "await",
            &format!("the kind {kind}"),
            "is_served",
            &format!("{}/{version}", kind.group),
            &kind.kind,
        ]);
    }
    for (name, step, objects) in
        [("crds.yaml", "apply_crds", &part.crds), ("groundwork.yaml", "apply", &part.groundwork)]
    {
        if !objects.is_empty() {
            files.yaml(format!("{folder}/{name}"), objects);
            before += &command([step, name]);
        }
    }
    let mut after = String::new();
    for wait in &part.waits.after {
        after += &match wait {
            Wait::Signal(key, Signal::Condition(name)) => {
                on_object("has", key, &[format!(".status.conditions[?(@.type==\"{name}\")].status"), "True".to_owned()])
            }
            Wait::Signal(key, Signal::Field(path, values)) => {
                on_object("has", key, &[&[format!(".{path}")], &values[..]].concat())
            }
            Wait::Rollout(key) => on_object("is_rolled_out", key, &[]),
            Wait::Operator { subscription, needs_approval } => {
                let (subject, namespace) =
                    (subscription.to_string(), subscription.namespace().unwrap_or(&part.namespace));
                command(
                    ["await", &subject, "is_installed", namespace, &subscription.name]
                        .into_iter()
                        .chain(needs_approval.then_some("approve")),
                )
            }
            Wait::Webhooks(probes) => {
                files.yaml(format!("{folder}/probes.yaml"), probes);
                command(["await", "its webhooks", "webhooks_answer", "probes.yaml"])
            }
        };
    }
    let mut script = |name: &str, lines: String| {
        let path = (!lines.is_empty()).then(|| format!("{folder}/{name}"))?;
        files.text(
            &path,
            format!("set -eu\ncd \"$(dirname \"$0\")\"\ntimeout={}\n. ../../steps.sh\n\n{lines}", part.seconds()),
        );
        Some(path)
    };
    Scripts { before: script("before.sh", before), after: script("after.sh", after) }
}

fn on_object(test: &str, key: &ObjectKey, more: &[String]) -> String {
    let (subject, kind) = (key.to_string(), key.kind.to_string());
    let words = ["await", &subject, test, &kind, key.namespace().unwrap_or_default(), &key.name];
    command(words.into_iter().chain(more.iter().map(String::as_str)))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_name_stays_one_word() {
        assert_eq!(command(["has", "", "it's $(id)", "a/b"]), "has '' 'it'\\''s $(id)' a/b\n");
    }
}
