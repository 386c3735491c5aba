//! An Ansible playbook as a step of the stack.

use std::io;
use std::path::{Path, PathBuf};

use bringup_ansible::{AnalysisRequest, analyse};
use bringup_model::{Fault, Finding, Severity, Span, Spanned, did_you_mean};
use bringup_openchami::Xnames;
use serde_json::{Map, Value, json};

use super::SourceSpec;
use crate::LoadError;
use crate::field::Field;
use crate::files::{Place, private_folder, scratch_error};
use crate::rules::{invalid_stack_file::INVALID_STACK_FILE, undefined_variable::UNDEFINED_VARIABLE};
use crate::stack_file::Spec;

const FOUND_BESIDE: &str = "ansible.cfg roles collections tasks handlers templates files vars group_vars host_vars library \
                            module_utils filter_plugins lookup_plugins action_plugins";

#[derive(Clone, Debug)]
pub struct Playbook {
    pub path: PathBuf,
    inventories: Vec<PathBuf>,
    /// The `openchami` components whose nodes are its hosts.
    nodes: Vec<Spanned<String>>,
    /// Their inventories, once the component is evaluated.
    node_inventories: Vec<Value>,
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
        let record = field.record(&["playbook", "inventory", "nodes", "inputs", "outputs", "kubeconfig"]);
        let outputs = record.texts("outputs");
        let kubeconfig = record.get("kubeconfig").and_then(|field| match field.text()? {
            name if outputs.contains(&name) => Some(name),
            _ => field.expected("the name of one of the playbook's `outputs`"),
        });
        let inventories = record.items("inventory").filter_map(Field::place).map(|place| place.path).collect();
        let inputs = record.get("inputs").and_then(Field::free_map);
        let inputs = inputs.and_then(|inputs| inputs.as_object().cloned()).unwrap_or_default();
        let nodes = record.items("nodes").filter_map(|field| Some(field.spanned(field.text()?))).collect();
        let Place { path, span } = record.require("playbook")?.place()?;
        Some(Self { path, inventories, nodes, node_inventories: Vec::new(), inputs, outputs, kubeconfig, span: span? })
    }

    /// It needs the components whose nodes it names. If it names no hosts at all, it gets the nodes that it needs.
    pub(crate) fn take_nodes(
        &mut self,
        needs: &mut Vec<Spanned<String>>,
        components: &[Spec],
        xnames: &Xnames,
    ) -> Result<(), LoadError> {
        let find = |name: &Spanned<String>| match &components.iter().find(|it| it.header.name == name.value)?.source {
            SourceSpec::Nodes(nodes) => Some(nodes),
            _ => None,
        };
        for name in &self.nodes {
            if find(name).is_none() {
                let finding =
                    INVALID_STACK_FILE.error(format!("`{}` is not an enabled `openchami` component", name.value));
                return Err(finding.label(name.span.clone(), "").into());
            }
            needs.extend(needs.iter().all(|need| need.value != name.value).then(|| name.clone()));
        }
        let names = if self.inventories.is_empty() && self.nodes.is_empty() { &*needs } else { &self.nodes };
        // A mapping file's faults are its own component's to report, and nothing runs while it has any.
        let fleets = names.iter().filter_map(|name| Some(find(name)?.load().ok()?.fleet));
        self.node_inventories = fleets.map(|fleet| fleet.inventory(xnames)).collect();
        Ok(())
    }

    /// Those of the nodes are written into the folder. They come first, so that the user's own variables win.
    pub fn inventories(&self, folder: &Path) -> io::Result<Vec<PathBuf>> {
        let write = |(number, inventory): (usize, &Value)| {
            let path = folder.join(format!("nodes-{number}.yml"));
            std::fs::write(&path, format!("{inventory:#}")).map(|()| path)
        };
        self.node_inventories.iter().enumerate().map(write).chain(self.inventories.iter().cloned().map(Ok)).collect()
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
        let folder = private_folder()?;
        let request = AnalysisRequest {
            path: self.path.clone(),
            inventories: self.inventories(folder.path()).map_err(|error| scratch_error(&error))?,
            extra_vars: given.into_iter().map(|(name, value)| literal(&json!({name: value}))).collect(),
            opaque_vars: awaited.into_iter().map(|(name, _)| name.clone()).collect(),
        };
        if self.path.is_dir() {
            let finding =
                INVALID_STACK_FILE.error("this is a folder, but an `ansible` component needs a playbook file");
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
