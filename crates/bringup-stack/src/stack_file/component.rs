//! One item of `components`.

use std::sync::Arc;
use std::time::Duration;

use bringup_model::yaml::Node;
use bringup_model::{ApiResource, Component, GroupKind, ObjectPattern, Provided, Source, Spanned};

use super::{check_component, child, unevaluated, without};
use crate::field::{Field, PATTERN_FORM, Reader};
use crate::gitops::Treatment;
use crate::patch::Patch;
use crate::rules::invalid_stack_file::INVALID_STACK_FILE;
use crate::sources::SourceSpec;
use crate::variables::{Trace, Variables};

pub(super) const KEYS: &[&str] = &[
    "name",
    "namespace",
    "helm",
    "manifests",
    "kustomize",
    "operator",
    "payload",
    "ansible",
    "openchami",
    "enabled",
    "needs",
    "vars",
    "shadows",
    "outputs",
    "patches",
    "provides",
    "owns",
    "timeout",
    "deadline",
    "critical",
    "atomic",
];

/// A component as it is declared.
#[derive(Clone)]
pub(crate) struct Spec {
    /// All but its objects.
    pub(crate) header: Component,
    pub(crate) source: SourceSpec,
    pub(crate) patches: Vec<Patch>,
    /// The kinds of `provides`, as charts see them.
    pub(crate) provided_apis: Vec<ApiResource>,
    pub(crate) trace: Trace,
    /// What Flux or Argo CD does to its objects.
    pub(crate) treatment: Option<Treatment>,
    /// Its entry before evaluation, to read again once a playbook's outputs are known.
    entry: Option<(Arc<Source>, Node)>,
}

/// Checks all the components, and gives the enabled ones.
pub(super) fn read_all(components: &[(String, Field<'_>)], variables: &mut Variables) -> Vec<Spec> {
    let names: Vec<&str> = components.iter().map(|(name, _)| name.as_str()).collect();
    let mut specs = Vec::new();
    let mut disabled = Vec::new();
    for (name, field) in components {
        let source = &field.span().source;
        let reader = Reader::new(source);
        let entry = without(field.node, &["vars", "outputs", "shadows", "enabled"]);
        let is_enabled = child(*field, "enabled").is_none_or(|switch| {
            let mut node = switch.node.clone();
            variables.expand(&mut node, source, Some(name), &mut Trace::default());
            reader.field("enabled", &node).boolean().unwrap_or(true)
        });
        if is_enabled {
            variables.settle(Some(name));
            specs.extend(Spec::evaluate(name, source, entry, &names, variables));
        } else {
            Spec::read(reader.field("components", &unevaluated(entry)), &names);
            disabled.push(name.clone());
        }
        variables.findings.extend(reader.take_findings());
    }
    for spec in &mut specs {
        spec.header.needs.retain(|need| !disabled.contains(&need.value));
    }
    specs
}

impl Spec {
    pub(crate) fn new(name: String, source: SourceSpec) -> Self {
        let header = Component { name, ..Component::default() };
        let (patches, provided_apis, trace, treatment, entry) = Default::default();
        Self { header, source, patches, provided_apis, trace, treatment, entry }
    }

    fn evaluate(
        name: &str,
        source: &Arc<Source>,
        entry: Node,
        names: &[&str],
        variables: &mut Variables,
    ) -> Option<Self> {
        let (mut node, mut trace) = (entry.clone(), Trace::default());
        variables.expand(&mut node, source, Some(name), &mut trace);
        let reader = Reader::new(source);
        let spec = Self::read(reader.field("components", &node), names);
        variables.findings.extend(reader.take_findings().into_iter().map(|finding| finding.in_component(name)));
        // A token is a secret, whether or not its variable says so.
        let token = child(reader.field("components", &node), "openchami").and_then(|nodes| child(nodes, "token"));
        token.and_then(|it| it.node.as_str()).inspect(|token| variables.secrets.add(token.trim()));
        Some(Self { trace, entry: Some((Arc::clone(source), entry)), ..spec? })
    }

    /// Evaluates again what may wait for outputs.
    pub(crate) fn refresh(&mut self, variables: &mut Variables) {
        let Some((source, entry)) = &self.entry else { return };
        if let Some(fresh) = Self::evaluate(&self.header.name, source, without(entry, &["needs"]), &[], variables) {
            (self.source, self.patches, self.trace) = (fresh.source, fresh.patches, fresh.trace);
        }
    }

    pub(crate) fn read(field: Field<'_>, names: &[&str]) -> Option<Self> {
        let record = field.record(KEYS);
        let name = record.get("name")?;
        let (provides, provided_apis): (_, Vec<_>) = record.items("provides").filter_map(provided).unzip();
        let header = Component {
            name: name.text()?,
            declared: Some(name.span()),
            namespace: record.get("namespace").and_then(Field::name),
            needs: record.items("needs").filter_map(|need| self::need(need, name.node.as_str(), names)).collect(),
            provides,
            owns: record.items("owns").filter_map(Field::pattern).collect(),
            critical: record.get("critical").map(critical).unwrap_or_default(),
            deadlines: record.get("deadline").map(deadlines).unwrap_or_default(),
            timeout: record.get("timeout").and_then(Field::duration),
            is_atomic: record.get("atomic").and_then(Field::boolean).unwrap_or_default(),
            ..Component::default()
        };
        let patches = record.items("patches").filter_map(Patch::read).collect();
        let source = SourceSpec::read(record.one_of(SourceSpec::KEYS)?, &header.name)?;
        match (&source, record.get("patches")) {
            (SourceSpec::Playbook(_), Some(patches)) => return patches.refuse("a playbook has no objects to patch"),
            (SourceSpec::Nodes(_), Some(patches)) => return patches.refuse("nodes have no objects to patch"),
            _ => {}
        }
        let provided_apis = provided_apis.into_iter().flatten().collect();
        Some(Self { header, patches, provided_apis, ..Self::new(String::new(), source) })
    }
}

fn need(field: Field<'_>, own_name: Option<&str>, names: &[&str]) -> Option<Spanned<String>> {
    let name = field.text()?;
    if own_name == Some(&name) {
        return field.refuse("a component can't need itself");
    }
    check_component(&name, field, names);
    Some(field.spanned(name))
}

fn provided(field: Field<'_>) -> Option<(Spanned<Provided>, Option<ApiResource>)> {
    let text = field.text()?;
    let is_kind = |word: &str| word.starts_with(char::is_uppercase);
    let (kind, version) = match text.split('/').collect::<Vec<_>>()[..] {
        [kind] if is_kind(kind) && kind.contains('.') => (GroupKind::parse(kind), "v1"),
        [group, version, kind] if !is_kind(group) && is_kind(kind) => (GroupKind::new(group, kind), version),
        [_] => return field.expected("`Kind.group`, `group/version/Kind`, `Kind/name` or `Kind/namespace/name`"),
        _ => return Some((field.spanned(Provided::Object(field.pattern()?.value)), None)),
    };
    let api = ApiResource::new(kind.clone(), version, "", true);
    Some((field.spanned(Provided::Kind(kind)), Some(api)))
}

fn everything() -> ObjectPattern {
    ObjectPattern { kind: "*".to_owned(), namespace: None, name: None }
}

fn critical(field: Field<'_>) -> Vec<Spanned<ObjectPattern>> {
    match field.node.as_scalar().and_then(serde_json::Value::as_bool) {
        Some(true) => vec![field.spanned(everything())],
        Some(false) => Vec::new(),
        None => field.items().filter_map(Field::pattern).collect(),
    }
}

fn deadlines(field: Field<'_>) -> Vec<Spanned<(ObjectPattern, Duration)>> {
    if !field.is_map() {
        return field.duration().map(|duration| field.spanned((everything(), duration))).into_iter().collect();
    }
    let deadline = |entry: Field<'_>| {
        let pattern = ObjectPattern::parse(entry.key);
        if pattern.is_none() {
            let finding = INVALID_STACK_FILE.error(format!("a key of `deadline` must be {PATTERN_FORM}"));
            entry.report(finding.label(entry.key_span(), ""));
        }
        Some(entry.spanned((pattern?, entry.duration()?)))
    };
    field.entries().filter_map(deadline).collect()
}
