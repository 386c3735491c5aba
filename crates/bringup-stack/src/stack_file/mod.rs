//! Reads a stack file: first who declares which variable, then each part with its expressions evaluated.

mod component;
pub(crate) mod knowledge;
mod settings;
mod verify;

use std::sync::Arc;

use bringup_model::yaml::{self, Content, Dialect, Node};
use bringup_model::{Fault, Finding, Source, Stack};

pub(crate) use self::component::Spec;
use crate::LoadError;
use crate::error::suggest;
use crate::field::{Field, Reader, Record};
use crate::rules::{invalid_option::INVALID_OPTION, invalid_stack_file::INVALID_STACK_FILE};
use crate::scheduling::Scheduling;
use crate::variables::{Layer, Trace, Variables, skip_expressions};

const VERSION: u64 = 1;
const KEYS: &[&str] = &[
    "version",
    "name",
    "components",
    "vars",
    "environments",
    "cluster",
    "requires",
    "scheduling",
    "readiness",
    "allow",
    "remedies",
    "knowledge",
    "verify",
];
const ENVIRONMENT_KEYS: &[&str] = &["vars", "components", "cluster"];

#[derive(Default)]
pub(crate) struct StackFile {
    /// All but the components.
    pub(crate) settings: Stack,
    pub(crate) scheduling: Scheduling,
    /// The enabled ones.
    pub(crate) components: Vec<Spec>,
}

impl StackFile {
    /// Tells a stack file from manifests by its first document.
    pub(crate) fn is_in(source: &Arc<Source>) -> bool {
        let is_stack = |root: &Node| {
            root.get("kind").or(root.get("apiVersion")).is_none()
                && root.get("components").or(root.get("version")).is_some()
        };
        let is_manifest = source.text.lines().any(|line| line.starts_with("apiVersion:"));
        let first = || yaml::documents(source, Dialect::Kubernetes).next();
        !is_manifest
            && match first() {
                Some(Ok(document)) => is_stack(&document.root),
                _ => source.text.lines().any(|line| line.starts_with("components:")),
            }
    }

    /// Errors in what it says are left in `variables.findings`.
    pub(crate) fn read(
        source: &Arc<Source>,
        environment: Option<&str>,
        set: &[String],
        variables: &mut Variables,
    ) -> Result<Self, LoadError> {
        let root = parse(source, &mut variables.findings)?;
        let reader = Reader::new(source);
        let top = reader.field("the stack file", &root).record(KEYS);
        if let Some(version) = top.require("version").filter(|field| field.node.to_value() != VERSION) {
            let finding = version.error(format!("`version` must be {VERSION}"));
            return Err(finding.help("a later version of the format needs a later bringup").into());
        }
        let components = declare(&top, variables);
        let names: Vec<&str> = components.iter().map(|(name, _)| name.as_str()).collect();
        let environment = enter_environment(&top, environment, &names, variables)?;
        for (name, component) in &components {
            variables.check_shadows(name, child(*component, "shadows").into_iter().flat_map(Field::items));
        }
        let is_sound = !variables.findings.iter().any(Finding::is_error);
        for assignment in set {
            // A name may be unknown only because its file could not be read.
            variables.set(assignment, false).or_else(|error| if is_sound { Err(error) } else { Ok(()) })?;
        }
        variables.settle(None);

        let mut own = without(&root, &["components", "vars", "environments"]);
        if let Content::Map(entries) = &mut own.content
            && let Some(pin) = environment.and_then(|it| it.node.entry("cluster"))
        {
            entries.retain(|entry| entry.key != "cluster");
            entries.push(pin.clone());
        }
        let mut file = Self::read_settings(own, &reader, &names, variables);
        file.settings.environments = child_keys(&root, "environments");
        file.components = component::read_all(&components, source, variables);
        variables.findings.extend(reader.take_findings());
        Ok(file)
    }

    fn read_settings(mut own: Node, reader: &Reader, components: &[&str], variables: &mut Variables) -> Self {
        let Content::Map(entries) = &mut own.content else { return Self::default() };
        entries.retain(|entry| KEYS.contains(&entry.key.as_str()));
        variables.expand(&mut own, &reader.source, None, &mut Trace::default());
        let top = reader.field("the stack file", &own).record(KEYS);
        let settings = settings::read(&top, components);
        let scheduling =
            top.get("scheduling").map(|field| Scheduling::read(field, components, &settings)).unwrap_or_default();
        let settings = Stack { image_mirror: scheduling.image_mirror(), ..settings };
        Self { settings, scheduling, components: Vec::new() }
    }
}

fn parse(source: &Arc<Source>, findings: &mut Vec<Finding>) -> Result<Node, Fault> {
    crate::sops::refuse_file(source)?;
    let document = yaml::parse_one(source, Dialect::Kubernetes).map_err(|fault| {
        let line = fault.labels.first().map_or("", |label| &source.text[label.span.first_line()]);
        if line.contains("${{") {
            fault.help("put `${{ }}` in quotes if it holds `: `, or is inside `{ }` or `[ ]`").into()
        } else {
            fault
        }
    })?;
    let document = document.ok_or_else(|| INVALID_STACK_FILE.error(format!("`{}` is empty", source.name)))?;
    findings.extend(document.overridden.into_iter().map(|key| {
        let finding =
            bringup_model::rules::duplicate_key::DUPLICATE_KEY.error(format!("the key `{}` has two values", key.name));
        finding
            .label(source.span(key.last), "one value")
            .label(source.span(key.first), "another")
            .help("remove one of them")
    }));
    Ok(document.root)
}

/// Declares the variables and outputs of the stack and of each component, and gives the components by name.
fn declare<'a>(top: &Record<'a>, variables: &mut Variables) -> Vec<(String, Field<'a>)> {
    if let Some(vars) = top.get("vars") {
        variables.declare(vars, None, &Layer::Stack);
    }
    let mut components: Vec<(String, Field<'a>)> = Vec::new();
    let list = top.require("components");
    let list =
        list.and_then(|list| if list.is_map() { list.expected("a list, each item with a `name`") } else { Some(list) });
    for component in list.into_iter().flat_map(Field::items) {
        let Some(field) = child(component, "name") else {
            component.record(component::KEYS).require("name");
            continue;
        };
        let Some(name) = field.name() else { continue };
        if let Some((_, first)) = components.iter().find(|(other, _)| *other == name) {
            let first = child(*first, "name").map(Field::span);
            field.report(field.error(format!("two components are named `{name}`")).label(first, "the first"));
            continue;
        }
        if let Some(vars) = child(component, "vars") {
            variables.declare(vars, Some(&name), &Layer::Component);
        }
        if let Some(outputs) = child(component, "outputs") {
            variables.declare_outputs(&name, outputs);
        }
        let promised = child(component, "ansible").and_then(|playbook| child(playbook, "outputs"));
        for output in promised.into_iter().flat_map(Field::items) {
            if let Some(key) = output.node.as_str() {
                variables.promise(&name, key, output.span());
            }
        }
        components.push((name, component));
    }
    components
}

/// Checks the form of every environment, and declares the variables of the chosen one.
fn enter_environment<'a>(
    top: &Record<'a>,
    chosen: Option<&str>,
    components: &[&str],
    variables: &mut Variables,
) -> Result<Option<Field<'a>>, LoadError> {
    let all: Vec<Field<'a>> = top.entries("environments").collect();
    for environment in all.iter().filter(|environment| !environment.node.is_null()) {
        let record = environment.record(ENVIRONMENT_KEYS);
        let is_chosen = chosen == Some(environment.key);
        let mut declare = |vars: Option<Field<'_>>, scope| {
            if let Some(vars) = vars.filter(|_| is_chosen) {
                variables.declare(vars, scope, &Layer::Environment(environment.key.to_owned()));
            }
        };
        declare(record.get("vars"), None);
        for component in record.entries("components") {
            check_component(component.key, component, components);
            declare(component.record(&["vars"]).get("vars"), Some(component.key));
        }
        if let Some(pin) = record.get("cluster").filter(|pin| !is_chosen && pin.is_map()) {
            pin.record(settings::CLUSTER_KEYS);
        }
    }
    let Some(name) = chosen else { return Ok(None) };
    all.iter().find(|environment| environment.key == name).map(|found| Some(*found)).ok_or_else(|| {
        let finding = INVALID_OPTION.error(format!("the stack file has no environment `{name}`"));
        LoadError::option(suggest(finding, name, all.iter().map(|environment| environment.key)))
    })
}

pub(crate) fn check_component(name: &str, field: Field<'_>, components: &[&str]) {
    if !components.contains(&name) {
        field.report(suggest(field.error(format!("there is no component `{name}`")), name, components.to_vec()));
    }
}

/// One key of a map whose other keys are checked later.
pub(crate) fn child<'a>(map: Field<'a>, key: &str) -> Option<Field<'a>> {
    map.is_map().then(|| map.entries().find(|field| field.key == key && !field.node.is_null()))?
}

fn child_keys(map: &Node, key: &str) -> Vec<String> {
    match map.get(key).map(|child| &child.content) {
        Some(Content::Map(entries)) => entries.iter().map(|entry| entry.key.clone()).collect(),
        _ => Vec::new(),
    }
}

fn without(map: &Node, keys: &[&str]) -> Node {
    let mut map = map.clone();
    if let Content::Map(entries) = &mut map.content {
        entries.retain(|entry| !keys.contains(&entry.key.as_str()));
    }
    map
}

/// A copy whose expressions are not evaluated, for checking its form.
fn unevaluated(mut node: Node) -> Node {
    skip_expressions(&mut node);
    node
}
