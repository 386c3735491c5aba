//! An Ansible playbook as a step of the stack.

use std::path::{Path, PathBuf};

use bringup_ansible::{AnalysisRequest, analyse};
use bringup_model::{Fault, Finding, Severity, Span, did_you_mean};
use serde_json::{Map, Value, json};

use crate::LoadError;
use crate::field::Field;
use crate::files::Place;
use crate::rules::{invalid_stack_file::INVALID_STACK_FILE, undefined_variable::UNDEFINED_VARIABLE};

const FOUND_BESIDE: &str = "ansible.cfg roles collections tasks handlers templates files vars group_vars host_vars library \
                            module_utils filter_plugins lookup_plugins action_plugins";

#[derive(Clone, Debug)]
pub struct Playbook {
    pub path: PathBuf,
    pub inventories: Vec<PathBuf>,
    /// Its extra vars. They may hold secrets, and one that waits for another playbook is null until that has run.
    pub inputs: Map<String, Value>,
    /// The names that it must give to `set_stats`.
    pub outputs: Vec<String>,
    /// The output that holds the path of the kubeconfig for what follows.
    pub kubeconfig: Option<String>,
    pub span: Span,
}

impl Playbook {
    pub(super) fn read(field: Field<'_>) -> Option<Self> {
        let record = field.record(&["playbook", "inventory", "inputs", "outputs", "kubeconfig"]);
        let outputs = record.texts("outputs");
        let kubeconfig = record.get("kubeconfig").and_then(|field| match field.text()? {
            name if outputs.contains(&name) => Some(name),
            _ => field.expected("the name of one of the playbook's `outputs`"),
        });
        let inventories = record.items("inventory").filter_map(Field::place).map(|place| place.path).collect();
        let inputs = record.get("inputs").and_then(Field::free_map);
        let inputs = inputs.and_then(|inputs| inputs.as_object().cloned()).unwrap_or_default();
        let Place { path, span } = record.require("playbook")?.place()?;
        Some(Self { path, inventories, inputs, outputs, kubeconfig, span: span? })
    }

    /// Its inputs as a file of extra variables.
    pub fn extra_vars(&self) -> String {
        literal(&self.inputs.clone().into())
    }

    /// Its inventories, and what Ansible looks for beside it and beside them.
    pub(super) fn files(&self) -> Result<Vec<Place>, Fault> {
        let place = |path: &Path| Place { path: Path::new(".").join(path), span: Some(self.span.clone()) };
        let mut files = Vec::new();
        for path in self.inventories.iter().chain([&self.path]) {
            let beside = place(path.parent().unwrap_or(Path::new(""))).children()?.into_iter();
            let is_found = |it: &Place| FOUND_BESIDE.split(' ').any(|name| it.path.ends_with(name));
            let is_playbook = |it: &Place| path == &self.path && it.has_extension(&["yml"]);
            files.extend(beside.filter(|it| is_found(it) || is_playbook(it)).chain([place(path)]));
        }
        Ok(files)
    }

    /// What can be said without running it.
    pub(super) fn check(&self) -> Result<Vec<Finding>, LoadError> {
        let (awaited, given): (Vec<_>, Vec<_>) = self.inputs.iter().partition(|(_, value)| value.is_null());
        let request = AnalysisRequest {
            path: self.path.clone(),
            inventories: self.inventories.clone(),
            extra_vars: given.into_iter().map(|(name, value)| literal(&json!({name: value}))).collect(),
            opaque_vars: awaited.into_iter().map(|(name, _)| name.clone()).collect(),
        };
        if self.path.is_dir() {
            let finding = INVALID_STACK_FILE.error("this is a folder, and a component runs a playbook");
            return Err(finding.label(self.span.clone(), "").help("write a playbook that lists the role").into());
        }
        let analysis = analyse(&request).map_err(|fault| fault.label(self.span.clone(), "run from here"))?;
        let mut findings = analysis.findings;
        let Some(stats) = analysis.stats else { return Ok(findings) };
        let severity = if analysis.coverage.gaps.is_empty() { Severity::Error } else { Severity::Warning };
        for name in self.outputs.iter().filter(|name| !stats.contains(name)) {
            let finding = UNDEFINED_VARIABLE.finding(severity, format!("the playbook gives no output `{name}`"));
            let help = did_you_mean(name, stats.iter().map(String::as_str));
            let help = help.as_deref().unwrap_or("set it with `ansible.builtin.set_stats`");
            findings.push(finding.label(self.span.clone(), "").help(help));
        }
        Ok(findings)
    }
}

/// YAML whose strings Ansible doesn't take for templates.
fn literal(value: &Value) -> String {
    match value {
        Value::String(_) => format!("!unsafe {value}"),
        Value::Array(items) => format!("[{}]", items.iter().map(literal).collect::<Vec<_>>().join(", ")),
        Value::Object(map) => {
            let entries = map.iter().map(|(key, value)| format!("{}: {}", json!(key), literal(value)));
            format!("{{{}}}", entries.collect::<Vec<_>>().join(", "))
        }
        other => other.to_string(),
    }
}
