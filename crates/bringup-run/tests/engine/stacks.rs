//! The objects and stacks of the tests.

use std::time::Duration;

use bringup_model::{
    Component, Deferral, FieldPath, Hook, Object, ObjectPattern, Origin, Role, Source, Spanned, Stack,
};
use serde_json::{Value, json};

use crate::dice::Dice;

fn object(api_version: &str, kind: &str, name: &str) -> Value {
    json!({"apiVersion": api_version, "kind": kind, "metadata": {"name": name, "namespace": "default"}})
}

pub(crate) fn config_map(name: &str, content: &str) -> Value {
    let mut map = object("v1", "ConfigMap", name);
    map["data"] = json!({"content": content});
    map
}

pub(crate) fn deployment(name: &str, image: &str) -> Value {
    let (mut deployment, labels) = (object("apps/v1", "Deployment", name), json!({"app": name}));
    let template = json!({"metadata": {"labels": labels}, "spec": {"containers": [{"name": "main", "image": image}]}});
    deployment["spec"] = json!({"selector": {"matchLabels": labels}, "template": template});
    deployment
}

pub(crate) fn hook(name: &str, events: &str) -> Value {
    let mut job = object("batch/v1", "Job", name);
    job["metadata"]["annotations"] = json!({"helm.sh/hook": events});
    job["spec"] =
        json!({"template": {"spec": {"restartPolicy": "Never", "containers": [{"name": "main", "image": "a"}]}}});
    job
}

/// Its kind has the name of a built-in one.
fn crd(group: &str) -> Value {
    crd_of(group, "ConfigMap", "Namespaced")
}

pub(crate) fn crd_of(group: &str, kind: &str, scope: &str) -> Value {
    let plural = format!("{}s", kind.to_lowercase());
    let schema = json!({"openAPIV3Schema": {"type": "object", "x-kubernetes-preserve-unknown-fields": true}});
    json!({
        "apiVersion": "apiextensions.k8s.io/v1",
        "kind": "CustomResourceDefinition",
        "metadata": {"name": format!("{plural}.{group}")},
        "spec": {"group": group, "scope": scope, "names": {"kind": kind, "plural": plural},
            "versions": [{"name": "v1", "served": true, "storage": true, "schema": schema}]},
    })
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) enum Kind {
    #[default]
    Manifests,
    /// Until its turn, it seems to have other objects.
    Deferred,
    Playbook,
}

#[derive(Clone, Debug, Default)]
pub(crate) struct Part {
    pub(crate) name: String,
    pub(crate) kind: Kind,
    pub(crate) needs: Vec<String>,
    pub(crate) objects: Vec<Value>,
    pub(crate) deadline: Option<Duration>,
    pub(crate) timeout: Option<Duration>,
}

pub(crate) fn part(name: &str, kind: Kind, needs: &[&str], objects: &[Value]) -> Part {
    Part {
        name: name.to_owned(),
        kind,
        needs: needs.iter().map(|it| (*it).to_owned()).collect(),
        objects: objects.to_vec(),
        ..Part::default()
    }
}

pub(crate) fn stack(name: Option<&str>, parts: &[Part], resolved: &[String]) -> Stack {
    let span = Source::new("bringup.yaml", "x").span(0..1);
    let component = |part: &Part| {
        let deferral = match part.kind {
            _ if resolved.contains(&part.name) => None,
            Kind::Manifests => None,
            Kind::Deferred => Some(Deferral::Lookup(Vec::new())),
            Kind::Playbook => Some(Deferral::Playbook),
        };
        let provisional = [config_map(&format!("{}-provisional", part.name), "")];
        let bodies = if matches!(deferral, Some(Deferral::Lookup(_))) { &provisional[..] } else { &part.objects };
        let object = |body: &Value| Object {
            role: Hook::of(body).map_or(Role::Ordinary, Role::Hook),
            component: part.name.clone(),
            ..Object::new(
                body.clone(),
                Origin::Document { text: span.clone(), path: FieldPath::default(), rendering: None },
            )
        };
        Component {
            name: part.name.clone(),
            objects: bodies.iter().map(object).collect(),
            needs: part.needs.iter().map(|name| Spanned { value: name.clone(), span: span.clone() }).collect(),
            deferral,
            timeout: part.timeout,
            deadlines: part
                .deadline
                .iter()
                .map(|it| Spanned { value: (ObjectPattern::parse("*").unwrap(), *it), span: span.clone() })
                .collect(),
            ..Component::default()
        }
    };
    Stack { name: name.map(str::to_owned), components: parts.iter().map(component).collect(), ..Stack::default() }
}

/// Two stacks from one set of dice share most of their names, so that the second upgrades and prunes the first.
pub(crate) fn random_parts(dice: &mut Dice) -> Vec<Part> {
    let mut parts: Vec<Part> = Vec::new();
    for name in ["a", "b", "c", "d", "e"] {
        let kind = [Kind::Manifests, Kind::Manifests, Kind::Deferred, Kind::Playbook][dice.below(4)];
        let needs = parts.iter().filter(|_| dice.one_in(3)).map(|it| it.name.clone()).collect();
        let version = dice.below(2).to_string();
        let mut user = deployment(&format!("{name}-user"), &version);
        user["spec"]["template"]["spec"]["containers"][0]["envFrom"] = json!([{"configMapRef": {"name": name}}]);
        let group = format!("{name}.example.test");
        let mut objects = vec![config_map(name, &version)];
        for optional in [
            vec![config_map(&format!("{name}-more"), "")],
            vec![user],
            vec![deployment(name, "0")],
            vec![hook(&format!("{name}-before"), "pre-install,pre-upgrade")],
            vec![hook(&format!("{name}-after"), "post-install,post-upgrade")],
            vec![hook(&format!("{name}-last"), "pre-delete")],
            vec![crd(&group), object(&format!("{group}/v1"), "ConfigMap", name)],
        ] {
            objects.extend(optional.into_iter().take(if dice.one_in(2) { 2 } else { 0 }));
        }
        objects.retain(|_| kind != Kind::Playbook);
        parts.extend((!dice.one_in(5)).then(|| Part {
            name: name.to_owned(),
            kind,
            needs,
            objects,
            ..Part::default()
        }));
    }
    parts
}
