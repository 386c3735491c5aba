//! A cluster with just enough behaviour for the engine: objects with versions, whose status comes later.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::LazyLock;

use bringup_knowledge::Knowledge;
use bringup_model::{Json, ObjectKey, kinds};
use bringup_plan::inventory::Inventory;
use bringup_plan::{FactSource, Facts, Plan, Query};
use serde_json::{Value, json};

/// A field manager that has the right to take fields over.
pub(crate) const OPERATOR: &str = "some-operator";
pub(crate) static KNOWLEDGE: LazyLock<Knowledge> = LazyLock::new(Knowledge::builtin);
static FRESH: LazyLock<Facts> = LazyLock::new(|| Facts { source: FactSource::Live, ..Facts::assumed(None, None) });

#[derive(Default)]
pub(crate) struct World {
    pub(crate) objects: BTreeMap<ObjectKey, Value>,
    pub(crate) version: u64,
    /// Those that have been ready at some time since they were last written.
    pub(crate) were_ready: BTreeSet<ObjectKey>,
}

impl World {
    pub(crate) fn new() -> Self {
        let mut world = Self::default();
        for name in ["default", "bringup-system"] {
            world.put(json!({"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": name}}));
        }
        world
    }

    pub(crate) fn facts(&self) -> Facts {
        let mut facts = FRESH.clone();
        self.objects
            .values()
            .filter(|it| it["kind"] == "CustomResourceDefinition")
            .for_each(|it| facts.apis.define(it));
        let groups = ["a", "b", "c", "d", "e"]
            .map(|name| bringup_model::GroupKind::new(&format!("{name}.example.test"), "ConfigMap"));
        for kind in facts.apis.iter().map(|it| it.kind.clone()).chain(groups).collect::<BTreeSet<_>>() {
            facts.store.record(&Query::all(&kind, None), []);
        }
        self.objects.values().for_each(|object| facts.store.insert(object.clone()));
        facts
    }

    pub(crate) fn list(&self, query: &Query) -> Vec<Value> {
        self.objects.iter().filter(|(key, _)| selects(query, key)).map(|(_, object)| object.clone()).collect()
    }

    /// Stores an object under a new version, and returns it.
    pub(crate) fn put(&mut self, mut object: Value) -> Value {
        self.version += 1;
        object["metadata"]["resourceVersion"] = self.version.to_string().into();
        if !object.has("metadata.uid") {
            object["metadata"]["uid"] = format!("uid-{}", self.version).into();
        }
        let key = ObjectKey::of(&object);
        if is_ready(&object) {
            self.were_ready.insert(key.clone());
        }
        self.objects.insert(key, object.clone());
        object
    }

    /// As a server-side apply by this manager. An apply that changes nothing makes no new version.
    pub(crate) fn apply(&mut self, mut body: Value, manager: &str) -> Value {
        let key = ObjectKey::of(&body);
        let old = self.objects.get(&key).cloned().unwrap_or_default();
        if !old.is_null()
            && ["spec", "data", "binaryData", "metadata.annotations"].iter().all(|it| old.at(it) == body.at(it))
        {
            return old;
        }
        let mut content = body.clone();
        content["metadata"] = json!({"annotations": body.at("metadata.annotations")});
        let entry = json!({"manager": manager, "operation": "Apply", "fieldsV1": fields_of(&content)});
        body["metadata"]["managedFields"] = json!([entry]);
        body["metadata"]["uid"] = old.at("metadata.uid").clone();
        body["metadata"]["generation"] = (old.number("metadata.generation").unwrap_or(0) + 1).into();
        body["status"] = old["status"].clone();
        self.were_ready.remove(&key);
        self.put(body)
    }

    /// The update may give its owner by name alone, as `ownerReferences: {name: …}`.
    pub(crate) fn merge(&mut self, update: &Value) -> Value {
        let mut object = self.objects.get(&ObjectKey::of(update)).unwrap_or(update).clone();
        update.entries("").filter(|(key, _)| *key != "metadata").for_each(|(key, value)| object[key] = value.clone());
        object["metadata"]["labels"] = update.at("metadata.labels").clone();
        let owner = update.text("metadata.ownerReferences.name");
        if let Some((_, owner)) = self.objects.iter().find(|(key, _)| Some(key.name.as_str()) == owner) {
            object["metadata"]["ownerReferences"] = json!([{"uid": owner.at("metadata.uid")}]);
        }
        self.put(object)
    }

    pub(crate) fn annotate_lock(&mut self, annotations: &Value) {
        let metadata = json!({"name": "bringup", "namespace": "bringup-system", "annotations": annotations});
        self.put(json!({"apiVersion": "coordination.k8s.io/v1", "kind": "Lease", "metadata": metadata}));
    }

    pub(crate) fn store_inventory(&mut self, plan: &Plan, inventory: &Inventory) {
        let stored = inventory.encode("bringup-system", plan.inventories.name.as_ref().unwrap()).unwrap();
        if inventory.components.is_empty() {
            self.remove(&ObjectKey::of(&stored));
        } else {
            self.put(stored);
        }
    }

    /// Its last state.
    pub(crate) fn remove(&mut self, key: &ObjectKey) -> Option<Value> {
        let mut last = self.objects.remove(key)?;
        self.version += 1;
        last["metadata"]["resourceVersion"] = self.version.to_string().into();
        Some(last)
    }

    /// Whether the object is there, ready, and as it is wanted.
    pub(crate) fn has(&self, wanted: &Value) -> bool {
        let live = self.objects.get(&ObjectKey::of(wanted));
        live.is_some_and(|live| {
            let is_operators = live.items("metadata.managedFields").iter().any(|it| it["manager"] == OPERATOR);
            is_ready(live) && (is_operators || live["spec"] == wanted["spec"] && live["data"] == wanted["data"])
        })
    }
}

pub(crate) fn selects(query: &Query, key: &ObjectKey) -> bool {
    key.kind == query.kind
        && (query.namespace.is_none() || query.namespace == key.namespace)
        && query.name.as_ref().is_none_or(|name| *name == key.name)
}

fn fields_of(value: &Value) -> Value {
    let own = value.entries("").filter(|(name, inner)| !inner.is_null() && *name != "apiVersion" && *name != "kind");
    own.map(|(name, inner)| (format!("f:{name}"), fields_of(inner))).collect::<serde_json::Map<_, _>>().into()
}

/// The status that its controller gives an object, if it has one.
pub(crate) fn status_of(object: &Value, is_well: bool) -> Option<Value> {
    let (kind, pods) = (bringup_model::GroupKind::of(object), i32::from(is_well));
    let condition = |kind| json!({"conditions": [{"type": kind, "status": "True"}]});
    if kind == kinds::DEPLOYMENT {
        let generation = object.at("metadata.generation");
        Some(
            json!({"observedGeneration": generation, "replicas": 1, "updatedReplicas": 1, "readyReplicas": pods, "availableReplicas": pods}),
        )
    } else if kind == kinds::JOB && !object.is_true("spec.suspend") {
        Some(condition(if is_well { "Complete" } else { "Failed" }))
    } else {
        (kind == kinds::CRD).then(|| condition(if is_well { "Established" } else { "Other" }))
    }
}

pub(crate) fn is_ready(object: &Value) -> bool {
    status_of(object, true).is_none_or(|status| object["status"] == status)
}
