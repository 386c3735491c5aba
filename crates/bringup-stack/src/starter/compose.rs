//! Merges the layers that apply into one stack file.

use std::collections::{BTreeMap, BTreeSet};

use bringup_model::Json;
use serde_json::{Map, Value, json};

use super::catalog::{Choice, Condition, Layer, WITH, absence};
use super::{COMMENT, Catalog, Starter, Survey, layout};
use crate::LoadError;
use crate::error::suggest;
use crate::field::{NAME_FORM, is_name};
use crate::rules::invalid_option::INVALID_OPTION;
use crate::sources::SourceSpec;

/// How a catalog writes a comment for the stack file.
const CATALOG_COMMENT: &str = "#";

/// What the user asked for. It goes before what a cluster shows.
#[derive(Clone, Default)]
pub struct Wishes {
    pub name: Option<String>,
    pub target: String,
    pub intent: String,
    pub gpu: Option<String>,
    pub os: Option<String>,
    pub with: Vec<String>,
    pub without: Vec<String>,
}

struct Selection<'a> {
    /// By criterion.
    chosen: BTreeMap<&'static str, &'a str>,
    components: BTreeSet<&'a str>,
    survey: &'a Survey,
}

impl Selection<'_> {
    fn includes(&self, layer: &Layer) -> bool {
        self.meets(&layer.when)
            && (layer.unless.is_empty() || !self.meets(&layer.unless))
            && !layer.device.as_ref().is_some_and(|device| self.survey.rules_out(device))
    }

    fn meets(&self, condition: &Condition) -> bool {
        condition.iter().all(|(criterion, names)| {
            names.iter().any(|name| match criterion.as_str() {
                WITH => self.components.contains(name.value.as_str()),
                criterion => self.chosen.get(criterion) == Some(&name.value.as_str()),
            })
        })
    }
}

impl Catalog {
    pub fn compose(&self, wishes: &Wishes, survey: &Survey) -> Result<Starter, LoadError> {
        let selection = self.select(wishes, survey)?;
        let name = wishes.name.as_deref().unwrap_or(selection.chosen["intent"]);
        if !is_name(name) {
            return Err(LoadError::option(INVALID_OPTION.error(format!("`--name` must be {NAME_FORM}"))));
        }
        let flags = selection.chosen.iter().rev().map(|(criterion, name)| format!("--{criterion} {name}"));
        let mut notes = vec![format!("Written by `bringup init {}`.", flags.collect::<Vec<_>>().join(" "))];
        let mut stack = json!({"version": 1, "name": name});
        let (mut components, mut files) = (Map::new(), BTreeMap::new());
        for layer in self.layers.iter().filter(|layer| selection.includes(layer)) {
            notes.extend(layer.note.clone());
            if let Some(settings) = &layer.stack {
                merge(&mut stack, settings);
            }
            for (name, part) in layer.components.iter().filter(|(name, _)| selection.components.contains(&**name)) {
                let component = components.entry(name).or_insert_with(|| json!({"name": name}));
                merge(component, part);
            }
            files.extend(layer.files.iter().cloned());
        }
        let has_source =
            |name: &&&str| components.get(**name).is_some_and(|it| SourceSpec::KEYS.iter().any(|key| it.has(key)));
        if let Some(name) = selection.components.iter().find(|name| !has_source(name)) {
            let message = format!("{} for the target `{}`", absence(WITH, name), selection.chosen["target"]);
            return Err(LoadError::option(INVALID_OPTION.error(message)));
        }
        let models =
            if wishes.gpu.is_some() { vec![selection.chosen["gpu"].to_owned()] } else { survey.required_models() };
        if !models.is_empty() {
            merge(&mut stack, &json!({"requires": {"gpuModel": models.join(" || ")}}));
        }
        survey.adapt(&mut stack);
        let listing: Value = components.into_values().collect();
        files.retain(|path, _| mentions(&listing, path));
        let all = self.layers.iter().flat_map(|layer| &layer.files).map(|(path, _)| path.clone());
        let unused = all.filter(|path| !mentions(&listing, path)).collect();
        stack["components"] = listing;
        stack[COMMENT] = notes.join("\n").into();
        Ok(Starter {
            text: layout::document(&stack),
            companions: files.into_iter().collect(),
            unused,
            findings: Vec::new(),
        })
    }

    fn select<'a>(&'a self, wishes: &'a Wishes, survey: &'a Survey) -> Result<Selection<'a>, LoadError> {
        let target = self.choice("target", &wishes.target)?;
        let usual_os = target.os.as_ref().filter(|_| survey.gpu_nodes == 0 && survey.os.is_none());
        let asked = [
            ("target", Some(&wishes.target)),
            ("intent", Some(&wishes.intent)),
            ("gpu", wishes.gpu.as_ref().or(survey.models.first())),
            ("os", wishes.os.as_ref().or(survey.os.as_ref()).or(usual_os)),
        ];
        let mut selection = Selection { chosen: BTreeMap::new(), components: BTreeSet::new(), survey };
        for (criterion, name) in asked.into_iter().filter_map(|(criterion, name)| Some((criterion, name?))) {
            selection.chosen.insert(criterion, &self.choice(criterion, name)?.name);
        }
        let known = self.names(WITH);
        if let Some(name) = wishes.with.iter().chain(&wishes.without).find(|name| !known.contains(&name.as_str())) {
            return Err(self.unknown(WITH, name));
        }
        // A dropped component must not bring its companions, though the layer that drops it comes after theirs.
        let dropping = self.layers.iter().filter(|layer| selection.includes(layer)).flat_map(|layer| &layer.dropped);
        let dropped = dropping.map(|name| &name.value).filter(|name| !wishes.with.contains(name));
        let unwanted: Vec<&String> = dropped.chain(&wishes.without).collect();
        selection.components.extend(wishes.with.iter().filter(|name| !unwanted.contains(name)).map(String::as_str));
        for layer in &self.layers {
            if selection.includes(layer) {
                let used = layer.used.iter().map(|name| &name.value).filter(|name| !unwanted.contains(name));
                selection.components.extend(used.map(String::as_str));
            }
        }
        Ok(selection)
    }

    fn choice(&self, criterion: &str, name: &str) -> Result<&Choice, LoadError> {
        let mut choices = self.choices.iter().rev().filter(|choice| choice.criterion == criterion);
        let choice = choices.find(|choice| choice.spellings().any(|it| it.eq_ignore_ascii_case(name)));
        choice.ok_or_else(|| self.unknown(criterion, name))
    }

    fn unknown(&self, criterion: &str, name: &str) -> LoadError {
        let finding = INVALID_OPTION.error(absence(criterion, name));
        let known = self.names(criterion);
        LoadError::option(suggest(
            finding.note(format!("it has {}", known.join(", "))),
            name,
            bringup_model::closest(name, known),
        ))
    }
}

/// Maps merge, lists grow, and null removes a key.
pub(super) fn merge(base: &mut Value, over: &Value) {
    match (base, over) {
        (Value::Object(base), Value::Object(over)) => {
            for (key, value) in over {
                let key = if key == CATALOG_COMMENT { COMMENT } else { key };
                if value.is_null() {
                    base.shift_remove(key);
                } else {
                    merge(base.entry(key).or_insert(Value::Null), value);
                }
            }
        }
        (Value::Array(base), Value::Array(over)) => base.extend(over.iter().map(with_comments)),
        (base, over) => *base = with_comments(over),
    }
}

fn with_comments(value: &Value) -> Value {
    let key = |key: &String| if key == CATALOG_COMMENT { COMMENT.to_owned() } else { key.clone() };
    match value {
        Value::Object(map) => map.iter().map(|(name, value)| (key(name), with_comments(value))).collect(),
        Value::Array(items) => items.iter().map(with_comments).collect(),
        other => other.clone(),
    }
}

fn mentions(value: &Value, path: &str) -> bool {
    match value {
        Value::Object(map) => map.values().any(|value| mentions(value, path)),
        Value::Array(items) => items.iter().any(|item| mentions(item, path)),
        other => other.as_str().is_some_and(|text| !text.is_empty() && std::path::Path::new(path).starts_with(text)),
    }
}

#[cfg(test)]
mod tests {
    use bringup_model::{Source, read_objects};

    use super::*;
    use crate::stack_file::StackFile;
    use crate::variables::Variables;

    #[test]
    fn every_stack_that_can_be_written_is_valid_whole_and_pinned() {
        let catalog = Catalog::open(&[]).unwrap();
        let or_none = |criterion| catalog.names(criterion).into_iter().map(|it| Some(it.to_owned())).chain([None]);
        let extras = ["dra-driver", "network-operator", "kueue", "kuberay", "slurm", "smoke-test"].map(str::to_owned);
        let mut seen = BTreeSet::new();
        for (target, intent) in catalog
            .names("target")
            .iter()
            .flat_map(|it| catalog.names("intent").into_iter().map(move |intent| (*it, intent)))
        {
            let pairs = or_none("gpu").map(|gpu| (gpu, None)).chain(or_none("os").map(|os| (None, os)));
            for ((gpu, os), with) in pairs.flat_map(|pair| [(pair.clone(), Vec::new()), (pair, extras.to_vec())]) {
                let wishes =
                    Wishes { target: target.into(), intent: intent.into(), gpu, os, with, ..Wishes::default() };
                let starter = catalog.compose(&wishes, &Survey::default()).unwrap();
                let source = Source::new("bringup.yaml", &starter.text);
                let mut variables =
                    Variables::new(crate::sops::Decryptor::new(bringup_tools::Tools::quiet(), crate::Secrecy::Unread));
                let file = StackFile::read(&source, None, &[], &mut variables).unwrap();
                assert!(variables.findings.is_empty(), "{:?}\n{}", variables.findings, starter.text);
                seen.extend(file.components.into_iter().map(|spec| spec.header.name));

                let root = bringup_model::yaml::parse_one(&source, bringup_model::yaml::Dialect::Kubernetes);
                for component in root.unwrap().unwrap().root.into_value().items("components") {
                    let is_pinned = component.text("helm.version").is_some_and(|it| it.split('.').count() == 3);
                    let is_written = starter.companions.iter().any(|(path, _)| component["manifests"] == **path);
                    assert!(is_pinned || is_written || component.has("operator.channel"), "{component}");
                }
                for (path, text) in starter.companions.iter().filter(|(_, text)| !text.contains("{{")) {
                    assert!(!read_objects(&Source::new(path, text)).unwrap().0.is_empty());
                }
            }
        }
        assert_eq!(Vec::from_iter(seen), catalog.names(WITH));
    }
}
