//! An Ansible playbook as a step of the stack.

use std::path::PathBuf;

use bringup_model::{Finding, Span};
use serde_json::{Map, Value};

use crate::field::Field;
use crate::files::Place;
use crate::{LoadError, rules};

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

    /// What can be said without running it.
    pub(super) fn check(&self) -> Result<Vec<Finding>, LoadError> {
        Err(self.unsupported())
    }

    /// Runs it, and gives its outputs.
    pub(crate) fn run(&self) -> Result<Map<String, Value>, LoadError> {
        Err(self.unsupported())
    }

    fn unsupported(&self) -> LoadError {
        let finding = rules::INVALID_STACK_FILE.error("this version of bringup can't run a playbook as a component");
        finding.label(self.span.clone(), "").into()
    }
}
