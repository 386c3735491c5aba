//! Writes a translation out as a stack file.

use std::collections::BTreeSet;
use std::path::Path;
use std::sync::Arc;

use bringup_model::Finding;
use bringup_tools::Tools;
use serde_json::{Map, Value, json};

use super::entry::{Body, Entry};
use super::keys::unsupported;
use super::{Translation, folder_of};
use crate::files::relative_path;
use crate::rules::invalid_option::INVALID_OPTION;
use crate::services::Services;
use crate::sops::Decryptor;
use crate::sources::detect;
use crate::starter::{COMMENT, Starter, layout};
use crate::{Inputs, LoadError, gitops};

const INTRODUCTION: &str = "bringup infers the order from the objects, so most `needs` can go. \
                            `bringup check` names any that the objects contradict.";

/// The stack file for what another deployer reads, with paths that hold in `folder`.
pub fn translate(inputs: &Inputs, folder: &Path, tools: &Tools) -> Result<Starter, LoadError> {
    let found = detect::detect(inputs)?;
    if found.stack_file.is_some() || !found.components.is_empty() {
        let is_alone = found.stack_file.is_none() && found.foreign.is_empty();
        let Some(it) = is_alone.then(|| gitops::to_stack(inputs, folder, tools)).transpose()?.flatten() else {
            let message = "`--from` takes a helmfile, an AICR bundle or recipe, or what Flux or Argo CD reads";
            return Err(LoadError::option(INVALID_OPTION.error(message)));
        };
        let mut stack = head(inputs, &it.findings);
        stack["components"] = it.components.into();
        return Ok(Starter {
            unused: BTreeSet::new(),
            text: layout::document(&escaped(stack)),
            companions: it.companions,
            findings: it.findings,
        });
    }
    let services =
        Services { tools: tools.clone(), sops: Decryptor::new(tools.clone(), inputs.secrecy), lock: Arc::default() };
    let translation = Translation::of(&found.foreign, &[], inputs, &services)?;
    if let Some(entry) = translation.entries.iter().find(|it| services.sops.secrets.is_in(&it.inline_values())) {
        let finding = unsupported("writing out values that come from the `secrets` of an environment");
        let help = "move them to the release's own `secrets`, or go on reading the helmfile with `-f`";
        return Err(finding
            .in_component(&entry.name.value)
            .note(format!("`{}` has such values", entry.name.value))
            .help(help)
            .into());
    }
    LoadError::gather(translation.entries.iter().filter(|it| it.is_enabled).map(|it| it.to_spec(|_| true)))?;

    let mut stack = head(inputs, &translation.findings);
    if let Some(context) = translation.context {
        stack["cluster"] = json!({"context": context.value});
    }
    if !translation.requires.is_empty() {
        stack["requires"] = translation.requires.into_iter().map(|(key, it)| (key, it.value)).collect();
    }
    let mut companions = Vec::new();
    let components = translation.entries.iter().map(|entry| component(entry, folder, &mut companions));
    stack["components"] = components.collect();
    Ok(Starter {
        text: layout::document(&escaped(stack)),
        companions,
        unused: BTreeSet::new(),
        findings: translation.findings,
    })
}

fn head(inputs: &Inputs, findings: &[Finding]) -> Value {
    let mut stack = json!({"version": 1});
    if let Some(name) = &inputs.name {
        stack["name"] = name.as_str().into();
    }
    let left = findings.iter().map(|finding| format!("Not carried over: {}", describe(finding)));
    stack[COMMENT] = [INTRODUCTION.to_owned()].into_iter().chain(left).collect::<Vec<_>>().join("\n").into();
    stack
}

fn describe(finding: &Finding) -> String {
    match finding.labels.first() {
        Some(label) => format!("{} ({})", finding.message, label.span),
        None => finding.message.clone(),
    }
}

fn component(entry: &Entry, folder: &Path, companions: &mut Vec<(String, String)>) -> Value {
    let rendered = format!("manifests/{}.yaml", entry.name.value);
    if let Body::Rendered(source) = &entry.body {
        companions.push((rendered.clone(), source.text.clone()));
    }
    let respell = |path: &Path| {
        let way = relative_path(folder, &folder_of(&entry.name.span.source).join(path));
        if way.as_os_str().is_empty() { ".".to_owned() } else { way.display().to_string() }
    };
    let mut component = entry.to_node(&respell, &rendered).into_value();
    if !entry.needs.is_empty() {
        component["needs"] = entry.needs.iter().map(|need| need.value.as_str()).collect();
    }
    component
}

/// What looks like an expression was only text to the other deployer.
fn escaped(value: Value) -> Value {
    let escape = |text: String| text.replace("${{", "${{ '${{' }}");
    match value {
        Value::String(text) => escape(text).into(),
        Value::Array(items) => items.into_iter().map(escaped).collect(),
        Value::Object(map) => map.into_iter().map(|(key, it)| (escape(key), escaped(it))).collect::<Map<_, _>>().into(),
        other => other,
    }
}
