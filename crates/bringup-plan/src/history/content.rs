//! What a revision keeps of a stack, so that it can be planned again without its files.

use std::collections::BTreeMap;
use std::time::Duration;

use bringup_model::secret::reveals;
use bringup_model::{
    Allowance, Component, FieldPath, GroupKind, Hook, Imported, Object, ObjectPattern, Origin, Provided, RandomField,
    ReadinessRule, Release, Role, Source, Span, Spanned, Stack, yaml,
};
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use sha2::{Digest, Sha256};

use crate::rules::empty_input::recorded_name;

#[derive(Default, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
#[expect(clippy::struct_excessive_bools, reason = "it is a stored format")]
pub(super) struct Content {
    namespace: Option<String>,
    objects: Vec<StoredObject>,
    release: Option<StoredRelease>,
    payload: bool,
    imported: bool,
    reads_secret: bool,
    /// Whether it was read from the cluster, where a secret in it can't be told.
    found: bool,
    /// The secret values that are in it, for the output to mask.
    pub(super) secrets: Vec<String>,
    empty_inputs: Vec<String>,
    needs: Vec<String>,
    provides_kinds: Vec<String>,
    provides_objects: Vec<String>,
    owns: Vec<String>,
    critical: Vec<String>,
    timeout_seconds: Option<u64>,
}

#[derive(Serialize, Deserialize)]
struct StoredObject {
    body: Value,
    role: StoredRole,
    /// In a payload, the file's name decides the order.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    file: Option<String>,
}

#[derive(Clone, Copy, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
enum StoredRole {
    Ordinary,
    ChartCrd,
    Hook,
    CreateOnly,
    Tombstone,
    Awaited,
}

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
struct StoredRelease {
    name: String,
    namespace: String,
    chart: Value,
    default_values: Value,
    values: Value,
    /// The kind, the name unless that is random too, and the field.
    random_in_hooks: Vec<(String, Option<String>, String)>,
}

impl Content {
    /// The content, and a digest that leaves out what its hooks make up at random.
    pub(super) fn of<'a>(
        component: &Component,
        objects: impl Iterator<Item = &'a Object>,
        secrets: Option<&[String]>,
    ) -> (Value, String) {
        let patterns = |all: &[Spanned<ObjectPattern>]| all.iter().map(|it| it.value.to_string()).collect();
        let mut content = Self {
            namespace: component.namespace.clone(),
            objects: objects.map(|object| StoredObject::of(object, component.is_payload)).collect(),
            release: component.release.as_ref().map(StoredRelease::of),
            payload: component.is_payload,
            imported: component.imported.is_some(),
            reads_secret: component.reads_secret,
            found: secrets.is_none(),
            empty_inputs: component.empty_inputs.iter().map(|it| recorded_name(it).to_owned()).collect(),
            needs: component.needs.iter().map(|need| need.value.clone()).collect(),
            owns: patterns(&component.owns),
            critical: patterns(&component.critical),
            timeout_seconds: component.timeout.map(|it| it.as_secs()),
            ..Self::default()
        };
        for provided in &component.provides {
            match &provided.value {
                Provided::Kind(kind) => content.provides_kinds.push(kind.to_string()),
                Provided::Object(pattern) => content.provides_objects.push(pattern.to_string()),
            }
        }
        let mut stored = json!(content);
        for object in content.objects.iter_mut().filter(|it| matches!(it.role, StoredRole::Hook)) {
            component.release.iter().for_each(|it| object.body = it.without_random_fields(object.body.take()));
        }
        let text = serde_json::to_string(&content).unwrap_or_default();
        let is_in_it = |secret: &&String| reveals(&text, json!(secret).to_string().trim_matches('"'));
        stored["secrets"] =
            secrets.into_iter().flatten().filter(|_| component.reads_secret).filter(is_in_it).cloned().collect();
        (stored, digest(&text))
    }

    /// `origin` is how findings call the revision, and `restores` the revision of its Helm release.
    pub(super) fn into_component(self, name: &str, origin: &str, restores: Option<i64>) -> Component {
        let span = Source::new(origin, name).whole();
        let patterns = |all: &[String]| spanned(all.iter().filter_map(|it| ObjectPattern::parse(it)), &span);
        let kinds = self.provides_kinds.iter().map(|it| Provided::Kind(GroupKind::parse(it)));
        let objects = self.provides_objects.iter().filter_map(|it| ObjectPattern::parse(it)).map(Provided::Object);
        let is_confidential = self.found && self.reads_secret;
        Component {
            name: name.to_owned(),
            namespace: self.namespace,
            objects: self.objects.into_iter().map(|it| it.into_object(name, origin, is_confidential)).collect(),
            release: self.release.map(|release| release.into_release(restores)),
            empty_inputs: self.empty_inputs,
            is_payload: self.payload,
            reads_secret: self.reads_secret,
            needs: spanned(self.needs, &span),
            provides: spanned(kinds.chain(objects), &span),
            owns: patterns(&self.owns),
            critical: patterns(&self.critical),
            timeout: self.timeout_seconds.map(Duration::from_secs),
            imported: self.imported.then_some(Imported { waits: true }),
            ..Component::default()
        }
    }
}

impl StoredObject {
    fn of(object: &Object, is_in_payload: bool) -> Self {
        let role = match object.role {
            Role::Ordinary => StoredRole::Ordinary,
            Role::ChartCrd => StoredRole::ChartCrd,
            Role::Hook(_) => StoredRole::Hook,
            Role::CreateOnly => StoredRole::CreateOnly,
            Role::Tombstone => StoredRole::Tombstone,
            Role::Awaited => StoredRole::Awaited,
        };
        let file = match &object.origin {
            Origin::Document { text, .. } if is_in_payload => Some(recorded_name(&text.source.name).to_owned()),
            _ => None,
        };
        Self { body: object.body.clone(), role, file }
    }

    fn into_object(self, component: &str, origin: &str, is_confidential: bool) -> Object {
        let role = match self.role {
            StoredRole::Ordinary => Role::Ordinary,
            StoredRole::ChartCrd => Role::ChartCrd,
            StoredRole::Hook => Hook::of(&self.body).map_or(Role::Ordinary, Role::Hook),
            StoredRole::CreateOnly => Role::CreateOnly,
            StoredRole::Tombstone => Role::Tombstone,
            StoredRole::Awaited => Role::Awaited,
        };
        let name = format!("{origin}/{}", self.file.as_deref().unwrap_or(component));
        let new = if is_confidential { Source::confidential } else { Source::new };
        let text = new(name, yaml::emit(&self.body)).whole();
        let origin = Origin::Document { text, path: FieldPath::default(), rendering: None };
        Object { role, component: component.to_owned(), ..Object::new(self.body, origin) }
    }
}

impl StoredRelease {
    fn of(release: &Release) -> Self {
        let random =
            release.random_in_hooks.iter().map(|it| (it.kind.to_string(), it.name.clone(), it.path.to_string()));
        Self {
            name: release.name.clone(),
            namespace: release.namespace.clone(),
            chart: release.metadata.clone(),
            default_values: release.default_values.clone(),
            values: release.values.clone(),
            random_in_hooks: random.collect(),
        }
    }

    fn into_release(self, restores: Option<i64>) -> Release {
        let Self { name, namespace, chart: metadata, default_values, values, random_in_hooks } = self;
        let field = |(kind, name, path): (String, _, String)| RandomField {
            kind: GroupKind::parse(&kind),
            name,
            path: path.as_str().into(),
        };
        let random_in_hooks = random_in_hooks.into_iter().map(field).collect();
        Release { name, namespace, metadata, default_values, values, random_in_hooks, restores, ..Release::default() }
    }
}

/// The keys of the stack file that bear on a plan.
#[derive(Default, Serialize, Deserialize)]
#[serde(default)]
pub(super) struct Settings {
    readiness: Vec<StoredReadiness>,
    allow: Vec<StoredAllowance>,
    remedies: BTreeMap<String, bool>,
    knowledge: Vec<Value>,
}

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
struct StoredReadiness {
    kind: String,
    current: String,
    in_progress: Option<String>,
    failed: Option<String>,
}

#[derive(Serialize, Deserialize)]
struct StoredAllowance {
    finding: String,
    reason: String,
    component: Option<String>,
    object: Option<String>,
}

impl Settings {
    pub(super) fn of(stack: &Stack) -> (Value, String) {
        let readiness = |ReadinessRule { kind, current, in_progress, failed }| StoredReadiness {
            kind: kind.to_string(),
            current,
            in_progress,
            failed,
        };
        let allowance = |Allowance { finding, reason, component, object }| StoredAllowance {
            finding,
            reason,
            component,
            object: object.map(|it| it.to_string()),
        };
        let stored = json!(Self {
            readiness: stack.readiness.iter().map(|it| readiness(it.value.clone())).collect(),
            allow: stack.allow.iter().map(|it| allowance(it.value.clone())).collect(),
            remedies: stack.remedies.iter().map(|(name, it)| (name.clone(), it.value)).collect(),
            knowledge: stack.knowledge.iter().map(|it| it.value.clone()).collect(),
        });
        let digest = digest(&stored.to_string());
        (stored, digest)
    }

    pub(super) fn into_stack(self, origin: &str) -> Stack {
        let span = Source::new(origin, "its settings").whole();
        let readiness = |StoredReadiness { kind, current, in_progress, failed }| ReadinessRule {
            kind: GroupKind::parse(&kind),
            current,
            in_progress,
            failed,
        };
        let allowance = |StoredAllowance { finding, reason, component, object }| Allowance {
            finding,
            reason,
            component,
            object: object.and_then(|it| ObjectPattern::parse(&it)),
        };
        Stack {
            readiness: spanned(self.readiness.into_iter().map(readiness), &span),
            allow: spanned(self.allow.into_iter().map(allowance), &span),
            remedies: self
                .remedies
                .into_iter()
                .map(|(name, value)| (name, Spanned { value, span: span.clone() }))
                .collect(),
            knowledge: spanned(self.knowledge, &span),
            ..Stack::default()
        }
    }
}

fn spanned<T>(values: impl IntoIterator<Item = T>, span: &Span) -> Vec<Spanned<T>> {
    values.into_iter().map(|value| Spanned { value, span: span.clone() }).collect()
}

fn digest(text: &str) -> String {
    base64::Engine::encode(&base64::prelude::BASE64_STANDARD, Sha256::digest(text))
}
