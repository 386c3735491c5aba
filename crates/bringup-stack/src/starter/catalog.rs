//! The layers that a starting stack is made of: the built-in ones, and then the user's.

use std::collections::BTreeMap;
use std::path::{Component, Path, PathBuf};
use std::sync::Arc;

use bringup_model::yaml::{self, Dialect};
use bringup_model::{Finding, Source, Spanned};
use serde_json::Value;

use crate::LoadError;
use crate::error::suggest;
use crate::field::{Field, Reader};
use crate::files::Place;
use crate::rules::invalid_catalog::INVALID_CATALOG;

const BUILT_IN: [(&str, &str); 4] = [
    ("choices.yaml", include_str!("../../catalog/choices.yaml")),
    ("foundation.yaml", include_str!("../../catalog/foundation.yaml")),
    ("platforms.yaml", include_str!("../../catalog/platforms.yaml")),
    ("workloads.yaml", include_str!("../../catalog/workloads.yaml")),
];
const CRITERIA: &[&str] = &["target", "gpu", "intent", "os"];
/// The criterion that a chosen component meets.
pub(super) const WITH: &str = "with";

#[derive(Default)]
pub struct Catalog {
    pub(super) choices: Vec<Choice>,
    pub(super) layers: Vec<Layer>,
}

pub(super) struct Choice {
    pub(super) criterion: String,
    pub(super) name: String,
    pub(super) aliases: Vec<String>,
    pub(super) instance_types: Vec<String>,
    /// What a target's nodes usually run.
    pub(super) os: Option<String>,
}

/// By criterion, the values of which one must hold.
pub(super) type Condition = BTreeMap<String, Vec<Spanned<String>>>;

pub(super) struct Layer {
    pub(super) when: Condition,
    pub(super) unless: Condition,
    pub(super) device: Option<Device>,
    pub(super) used: Vec<Spanned<String>>,
    pub(super) dropped: Vec<Spanned<String>>,
    pub(super) note: Option<String>,
    pub(super) stack: Option<Value>,
    pub(super) components: Vec<(String, Value)>,
    pub(super) files: Vec<(String, String)>,
}

/// What a layer is for. A node's lack of its label means something only where another label shows that devices are labelled.
pub(super) struct Device {
    pub(super) label: String,
    pub(super) beside: String,
}

impl Catalog {
    pub fn open(extensions: &[PathBuf]) -> Result<Self, LoadError> {
        let mut catalog = Self::default();
        for (name, text) in BUILT_IN {
            catalog.add(&Source::new(name, text))?;
        }
        for path in extensions {
            catalog.add(&Place { path: path.clone(), span: None }.read().map_err(LoadError::CannotRun)?)?;
        }
        let misnamed = catalog.unknown_names();
        if misnamed.is_empty() { Ok(catalog) } else { Err(LoadError::Input(misnamed)) }
    }

    /// What a criterion can be, without aliases.
    pub(super) fn names(&self, criterion: &str) -> Vec<&str> {
        let chosen = self.choices.iter().filter(|choice| choice.criterion == criterion).map(|choice| &choice.name);
        let defined = self.layers.iter().flat_map(|layer| &layer.components).map(|(name, _)| name);
        let mut names: Vec<&str> = chosen.chain(defined.filter(|_| criterion == WITH)).map(String::as_str).collect();
        names.sort_unstable();
        names.dedup();
        names
    }

    fn add(&mut self, source: &Arc<Source>) -> Result<(), LoadError> {
        let reader = Reader::new(source);
        for document in yaml::documents(source, Dialect::Kubernetes) {
            let root = document?.root;
            let top = reader.field("a catalog", &root).record(&["choices", "layers"]);
            let choices = top.get("choices").map(|choices| choices.record(CRITERIA));
            for criterion in CRITERIA {
                let entries = choices.iter().flat_map(|choices| choices.entries(criterion));
                self.choices.extend(entries.map(|field| Choice::read(criterion, field)));
            }
            self.layers.extend(top.items("layers").map(Layer::read));
        }
        let as_ours = |finding| Finding { rule: &INVALID_CATALOG, ..finding };
        let findings: Vec<_> = reader.take_findings().into_iter().map(as_ours).collect();
        if findings.is_empty() { Ok(()) } else { Err(LoadError::Input(findings)) }
    }

    /// A slip in a condition would only keep its layer from ever applying.
    fn unknown_names(&self) -> Vec<Finding> {
        let conditions = self.layers.iter().flat_map(|layer| layer.when.iter().chain(&layer.unless));
        let mentions = conditions.map(|(criterion, names)| (criterion.as_str(), names));
        let mentions = mentions.chain(self.layers.iter().flat_map(|it| [(WITH, &it.used), (WITH, &it.dropped)]));
        let mut findings = Vec::new();
        for (criterion, names) in mentions {
            let known = self.names(criterion);
            for name in names.iter().filter(|name| !known.contains(&name.value.as_str())) {
                let finding = INVALID_CATALOG.error(absence(criterion, &name.value));
                findings.push(suggest(finding.label(name.span.clone(), ""), &name.value, known.clone()));
            }
        }
        findings
    }
}

pub(super) fn absence(criterion: &str, name: &str) -> String {
    format!("the catalog has no {} `{name}`", if criterion == WITH { "component" } else { criterion })
}

impl Choice {
    fn read(criterion: &str, field: Field<'_>) -> Self {
        let record = field.record(&["aliases", "instanceTypes", "os"]);
        Self {
            criterion: criterion.to_owned(),
            name: field.key.to_owned(),
            aliases: record.texts("aliases"),
            instance_types: record.texts("instanceTypes"),
            os: record.text("os"),
        }
    }

    pub(super) fn spellings(&self) -> impl Iterator<Item = &String> {
        [&self.name].into_iter().chain(&self.aliases)
    }
}

impl Layer {
    fn read(field: Field<'_>) -> Self {
        const CONDITIONS: &[&str] = &["target", "gpu", "intent", "os", WITH];
        let record = field.record(&["when", "unless", "device", "use", "drop", "note", "stack", "components", "files"]);
        let names = |list: Field<'_>| list.items().filter_map(|it| Some(it.spanned(it.text()?))).collect::<Vec<_>>();
        let condition = |field: Field<'_>| {
            let record = field.record(CONDITIONS);
            CONDITIONS.iter().filter_map(|key| Some(((*key).to_owned(), names(record.get(key)?)))).collect()
        };
        let file = |field: Field<'_>| {
            if !Path::new(field.key).components().all(|part| matches!(part, Component::Normal(_))) {
                return field.refuse(format!("`{}` must lie within the stack's folder", field.key));
            }
            Some((field.key.to_owned(), field.text()?))
        };
        let device = |field: Field<'_>| {
            let record = field.record(&["label", "beside"]);
            let device =
                record.text("label").zip(record.text("beside")).map(|(label, beside)| Device { label, beside });
            device.or_else(|| field.refuse("`device` needs the keys `label` and `beside`".to_owned()))
        };
        Self {
            device: record.get("device").and_then(device),
            when: record.get("when").map(condition).unwrap_or_default(),
            unless: record.get("unless").map(condition).unwrap_or_default(),
            used: record.get("use").map(names).unwrap_or_default(),
            dropped: record.get("drop").map(names).unwrap_or_default(),
            note: record.text("note"),
            stack: record.get("stack").and_then(Field::free_map),
            components: record.entries("components").filter_map(|it| Some((it.key.into(), it.free_map()?))).collect(),
            files: record.entries("files").filter_map(file).collect(),
        }
    }
}
