//! The operators that `data/operators.yaml` describes.

use std::collections::BTreeMap;
use std::sync::LazyLock;

use bringup_model::Json;
use serde::Deserialize;
use serde_json::{Value, json};

use super::supplier::{ANY_KEY, certificate_data};
use super::tick::{Tick, is_rolled_out, workload};
use super::{image_names, olm};
use crate::cluster::{CRDS, DAEMON_SETS, NOW, Resource, Rights, SECRETS, Verb, World, describe};
use crate::{Assumed, Assumption, CustomKind, Request, embedded};

pub(super) const CERTIFICATES: &str = "certificates.cert-manager.io";
const MANAGER: &str = "operator";
const ISSUED_FOR: &str = "cert-manager.io/certificate-name";

static OPERATORS: LazyLock<Vec<Operator>> = LazyLock::new(|| embedded(include_str!("../../data/operators.yaml")));

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Operator {
    images: Vec<String>,
    kinds: Vec<Kind>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Kind {
    resource: String,
    #[serde(default)]
    needs: Vec<Prerequisite>,
    working: Option<Value>,
    secret: Option<MadeSecret>,
    #[serde(default)]
    spreads: bool,
    defines: Option<Definition>,
    operand: Option<Operand>,
    done: Option<Value>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Prerequisite {
    resource: String,
    name: String,
    #[serde(default)]
    when: BTreeMap<String, Vec<String>>,
    holds: Option<String>,
    blocked: Value,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct MadeSecret {
    name: String,
    /// The path of the host names, if it holds a certificate.
    hosts: Option<String>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Operand {
    name: String,
    pod: Value,
    assumes: Option<String>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Definition {
    group: String,
    version: String,
    kind: String,
}

fn kinds() -> impl Iterator<Item = &'static Kind> {
    OPERATORS.iter().flat_map(|operator| &operator.kinds)
}

/// The custom resources that have to be watched.
pub(super) fn collections() -> impl Iterator<Item = &'static str> {
    let named = kinds().flat_map(|kind| kind.needs.iter().map(|need| &need.resource).chain([&kind.resource]));
    named.map(String::as_str).filter(|collection| collection.contains('.'))
}

/// Whether anything here acts on the kinds of this API group.
pub fn simulates_group(group: &str) -> bool {
    collections().chain(olm::COLLECTIONS).any(|name| name.split_once('.').is_some_and(|(_, own)| own == group))
}

pub(super) fn run(tick: &mut Tick) {
    for kind in kinds().filter(|kind| kind.done.is_some()) {
        let mut objects = tick.world.all(&kind.resource).filter(|object| !object.is_terminating()).peekable();
        if objects.peek().is_some()
            && let Some(home) = namespace_of_operator(tick, &kind.resource)
        {
            objects.for_each(|object| reconcile(tick, kind, object, home));
        }
    }
}

/// Where the operator of this kind is running, if it is.
pub(super) fn namespace_of_operator<'a>(tick: &mut Tick<'a>, collection: &str) -> Option<&'a str> {
    let operator = OPERATORS.iter().find(|operator| operator.kinds.iter().any(|kind| kind.resource == collection))?;
    let world = tick.world;
    let pod = world
        .ready_pods()
        .find(|pod| operator.has_image_of(pod))
        .or_else(|| world.ready_pods().find(|pod| tick.rights(pod).is_controller_of(collection)));
    if let Some(pod) = pod {
        return pod.namespace();
    }
    if let Some(csv) = olm::installed_owner_of(world, collection) {
        return csv.namespace();
    }
    let in_snapshot = tick.options.has_snapshot() && tick.options.seed.iter().any(|object| object.name() == collection);
    in_snapshot.then(|| {
        tick.shared.assume(
            Assumed::PlatformProvides,
            format!("CustomResourceDefinition {collection}"),
            "has a running operator, since the snapshot has the CRD",
        );
        "kube-system"
    })
}

pub(super) fn is_simulated(pod: &Value, rights: &Rights) -> bool {
    OPERATORS.iter().any(|operator| operator.has_image_of(pod))
        || kinds().any(|kind| rights.is_controller_of(&kind.resource))
}

pub(super) fn will_make_secret(world: &World, namespace: Option<&str>, name: &str) -> bool {
    kinds().any(|kind| {
        kind.secret
            .as_ref()
            .is_some_and(|secret| world.within(&kind.resource, namespace).any(|object| secret.name_in(object) == name))
    })
}

/// The object, such as a trust bundle, that its operator copies into every namespace under this name.
pub(super) fn copied_from(world: &World, name: &str) -> Option<String> {
    kinds().filter(|kind| kind.spreads).find_map(|kind| {
        let object = world.find(&kind.resource, None, name).filter(|object| object.has("status"))?;
        Some(describe(&world.resource(&kind.resource)?.kind, object))
    })
}

/// The kinds with a status that the installer has written, and that nothing here acts on.
pub(crate) fn unknown_kinds(world: &World, requests: &[Request]) -> Vec<Assumption> {
    let written = requests.iter().filter(|request| request.is_write() && request.code < 400);
    let unknown = written.filter_map(|request| {
        let name = format!("{}.{}", request.resource, request.group);
        let resource = Resource::of_crd(world.find(CRDS, None, &name)?)?;
        (resource.has_status && !collections().chain(olm::COLLECTIONS).any(|known| known == name))
            .then(|| format!("Kind {}.{}", resource.kind, request.group))
    });
    unknown
        .map(|subject| Assumption {
            kind: Assumed::UnknownKind,
            subject,
            text: "has no simulated operator, so its objects were only validated and stored".into(),
        })
        .collect()
}

impl Operator {
    fn has_image_of(&self, pod: &Value) -> bool {
        image_names(pod).any(|name| self.images.iter().any(|image| image == name))
    }
}

impl MadeSecret {
    fn name_in<'a>(&self, object: &'a Value) -> &'a str {
        object.text(&self.name).unwrap_or(object.name())
    }
}

impl Prerequisite {
    /// The first name that isn't there yet.
    fn missing<'a>(&self, world: &World, object: &'a Value) -> Option<&'a str> {
        if !self.when.iter().all(|(path, values)| values.iter().any(|value| value == object.text_or_empty(path))) {
            return None;
        }
        let mut steps = self.name.split(".*.");
        let first = object.at(steps.next()?);
        let names = steps.fold(vec![first], |lists, step| {
            lists.into_iter().flat_map(|list| list.items("")).map(|item| item.at(step)).collect()
        });
        let is_there = |name: &str| {
            world
                .find(&self.resource, object.namespace(), name)
                .is_some_and(|other| self.holds.as_ref().is_none_or(|kind| other.holds(kind)))
        };
        names.into_iter().filter_map(Value::as_str).find(|name| !is_there(name))
    }
}

/// `home` is the operator's namespace.
fn reconcile(tick: &mut Tick, kind: &'static Kind, object: &Value, home: &str) {
    let Some(resource) = tick.world.resource(&kind.resource) else { return };
    // Without the subresource, each status that is written raises the generation.
    let generation = object.number("metadata.generation").filter(|_| resource.has_status);
    let blocker = kind.needs.iter().find_map(|need| Some((need, need.missing(tick.world, object)?)));
    let template = if let Some((need, _)) = blocker {
        Some(&need.blocked)
    } else if is_done(tick, kind, object, generation, home) {
        kind.done.as_ref()
    } else {
        kind.working.as_ref()
    };
    if let Some(template) = template {
        let mut status = fill(template, object, blocker.map_or("", |(_, name)| name));
        for condition in status.get_mut("conditions").and_then(Value::as_array_mut).into_iter().flatten() {
            condition["message"] = condition.text_or_empty("message").into();
            condition["lastTransitionTime"] = NOW.into();
            if let Some(generation) = generation {
                condition["observedGeneration"] = generation.into();
            }
        }
        tick.set_status(MANAGER, &kind.resource, object, status);
    }
}

fn is_done(tick: &mut Tick, kind: &'static Kind, object: &Value, generation: Option<i64>, home: &str) -> bool {
    if let Some(operand) = &kind.operand {
        let (namespace, name) = (object.namespace().or(Some(home)), operand.name.replace("$name", object.name()));
        let metadata = tick.owned_by(&kind.resource, object, namespace, &name);
        tick.write(MANAGER, Verb::Apply, DAEMON_SETS, workload(&metadata, &operand.pod));
        if let Some(text) = &operand.assumes {
            tick.shared.assume(Assumed::PlatformProvides, describe(object.text_or_empty("kind"), object), text);
        }
        return tick.world.find(DAEMON_SETS, namespace, &name).is_some_and(is_rolled_out);
    }
    if let Some(Definition { group, version, kind: path }) = &kind.defines {
        let defined = object.text_or_empty(path);
        let name = format!("{}.{group}", defined.to_lowercase());
        let defined = CustomKind { name, kind: defined.into(), version: version.clone(), ..CustomKind::default() };
        tick.write(MANAGER, Verb::Create, CRDS, defined.definition());
        return tick.world.serves(&defined.name);
    }
    if let Some(secret) = &kind.secret {
        return has_secret(tick, kind, secret, object);
    }
    kind.working.is_none() || tick.has_lasted(object, &format!("generation {generation:?}"), tick.options.pod_start)
}

fn has_secret(tick: &Tick, kind: &Kind, made: &MadeSecret, object: &Value) -> bool {
    let name = made.name_in(object);
    let present = tick.world.find(SECRETS, object.namespace(), name);
    let mark = if made.hosts.is_some() { ISSUED_FOR } else { ANY_KEY };
    if present.is_some_and(|secret| secret.annotation(mark).is_some()) {
        return true;
    }
    let mut secret = json!({"metadata": {"namespace": object.namespace(), "name": name}});
    if let Some(hosts) = &made.hosts {
        secret["data"] = certificate_data(tick, &object.texts(hosts).collect::<Vec<_>>());
        secret["type"] = present.and_then(|secret| secret.text("type")).unwrap_or("kubernetes.io/tls").into();
    } else {
        secret["metadata"] = tick.owned_by(&kind.resource, object, object.namespace(), name);
        tick.shared.assume(
            Assumed::ObjectMade,
            describe("Secret", &secret),
            format!("is made by its operator for {}", describe(object.text_or_empty("kind"), object)),
        );
    }
    secret["metadata"]["annotations"] = json!({mark: object.name()});
    tick.write(MANAGER, Verb::Apply, SECRETS, secret);
    false
}

fn fill(template: &Value, object: &Value, missing: &str) -> Value {
    match template {
        Value::String(text) if text == "$replicas" => object.number("spec.replicas").unwrap_or(1).into(),
        Value::String(text) => text.replace("$missing", missing).into(),
        Value::Array(items) => items.iter().map(|item| fill(item, object, missing)).collect(),
        Value::Object(fields) => {
            fields.iter().map(|(key, field)| (key.clone(), fill(field, object, missing))).collect()
        }
        other => other.clone(),
    }
}
