//! Reads a stack file: first who declares which variable, then each part with its expressions evaluated.

mod component;
pub(crate) mod environments;
mod include;
pub(crate) mod knowledge;
mod settings;
mod verify;

use std::sync::Arc;

use bringup_model::yaml::{self, Content, Dialect, Node};
use bringup_model::{Fault, Finding, Source, Stack};
use bringup_openchami::Fleet;

pub(crate) use self::component::Spec;
use crate::LoadError;
use crate::Nodes;
use crate::error::suggest;
use crate::field::{Field, Reader, Record};
use crate::files::Place;
use crate::rules::invalid_stack_file::INVALID_STACK_FILE;
use crate::scheduling::Scheduling;
use crate::sources::SourceSpec;
use crate::variables::{Layer, Trace, Variables, skip_expressions};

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
    "include",
    "target",
];
/// The keys that are read before any expression is evaluated.
const STRUCTURE: &[&str] = &["version", "include", "components", "vars", "environments"];

#[derive(Default)]
pub(crate) struct StackFile {
    /// All but the components.
    pub(crate) settings: Stack,
    pub(crate) scheduling: Scheduling,
    /// The enabled ones.
    pub(crate) components: Vec<Spec>,
    /// Itself, those that it includes, and its files of knowledge.
    pub(crate) files: Vec<Place>,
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
        let files = include::with_included(source, &mut variables.findings)?;
        let tops = files.iter().map(|file| file.reader.field("the stack file", &file.root).record(KEYS));
        let Some(top) = Record::merged(tops, KEYS) else { return Ok(Self::default()) };
        let components = declare(&top, variables);
        let names: Vec<&str> = components.iter().map(|(name, _)| name.as_str()).collect();
        let overrides = environments::enter(&top, environment, &names, variables)?;
        for (name, component) in &components {
            variables.check_shadows(name, child(*component, "shadows").into_iter().flat_map(Field::items));
        }
        let is_sound = !variables.findings.iter().any(Finding::is_error);
        for assignment in set {
            // A name may be unknown only because its file could not be read.
            variables.set(assignment, false).or_else(|error| if is_sound { Err(error) } else { Ok(()) })?;
        }
        variables.settle(None);

        let replaced: Vec<&str> = overrides.iter().map(|field| field.key).chain(STRUCTURE.iter().copied()).collect();
        let own = files.iter().map(|file| (Arc::clone(&file.reader.source), without(&file.root, &replaced)));
        let overriding = overrides.iter().map(|field| (field.span().source, alone(*field)));
        let mut file = Self::read_settings(own.chain(overriding).collect(), &names, variables);
        file.settings.environments = environments::names(&top);
        file.components = component::read_all(&components, variables);
        for spec in &file.components {
            // A mapping file's faults are reported when its component is made.
            if let SourceSpec::Nodes(nodes) = &spec.source
                && let Ok(Nodes { fleet, .. }) = nodes.load()
            {
                let outputs = Fleet::OUTPUTS.into_iter().zip(fleet.outputs());
                outputs.for_each(|(key, value)| variables.supply(&spec.header.name, key, value));
            }
        }
        file.files.extend(files.iter().map(|file| file.place.clone()));
        variables.findings.extend(files.iter().flat_map(|file| file.reader.take_findings()));
        Ok(file)
    }

    fn read_settings(mut parts: Vec<(Arc<Source>, Node)>, components: &[&str], variables: &mut Variables) -> Self {
        parts.retain_mut(|(source, part)| {
            let Content::Map(entries) = &mut part.content else { return false };
            entries.retain(|entry| KEYS.contains(&entry.key.as_str()));
            variables.expand(part, source, None, &mut Trace::default());
            true
        });
        let readers: Vec<_> = parts.iter().map(|(source, _)| Reader::new(source)).collect();
        let tops =
            readers.iter().zip(&parts).map(|(reader, (_, part))| reader.field("the stack file", part).record(KEYS));
        let Some(top) = Record::merged(tops, &["readiness", "allow", "knowledge", "scheduling"]) else {
            return Self::default();
        };
        let settings = settings::read(&top, components);
        let scheduling = Scheduling::read(top.all("scheduling"), components, &settings).unwrap_or_default();
        let settings = Stack { image_mirror: scheduling.image_mirror(), ..settings };
        variables.findings.extend(readers.iter().flat_map(Reader::take_findings));
        let files = top.items("knowledge").filter(|field| !field.is_map()).filter_map(Field::place).collect();
        Self { settings, scheduling, components: Vec::new(), files }
    }
}

/// A map with this one key.
fn alone(field: Field<'_>) -> Node {
    let entry = yaml::Entry { key: field.key.to_owned(), key_range: field.key_span().range, value: field.node.clone() };
    Node { content: Content::Map(vec![entry]), range: field.node.range.clone(), tag: None }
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
    top.all("vars").for_each(|vars| variables.declare(vars, None, &Layer::Stack));
    let mut components: Vec<(String, Field<'a>)> = Vec::new();
    if top.get("include").is_none() {
        top.require("components");
    }
    let lists = top.all("components");
    let lists = lists
        .filter_map(|list| if list.is_map() { list.expected("a list, each item with a `name`") } else { Some(list) });
    for component in lists.flat_map(Field::items) {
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
        if let Some(nodes) = child(component, "openchami") {
            Fleet::OUTPUTS.into_iter().for_each(|key| variables.promise(&name, key, nodes.key_span()));
        }
        components.push((name, component));
    }
    components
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
