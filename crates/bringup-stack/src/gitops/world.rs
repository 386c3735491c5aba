//! The objects that a controller reads: those of the repository so far, and else those of the cluster.

use std::cell::RefCell;
use std::collections::{BTreeMap, BTreeSet};

use bringup_model::gitops::Controller;
use bringup_model::{GroupKind, Json, Object, ObjectKey, kinds};
use serde_json::Value;

use crate::assemble::Part;

pub(super) const GENERATOR: &str = "ArtifactGenerator";
static ARTIFACT: GroupKind = GroupKind::known("source.toolkit.fluxcd.io", "ExternalArtifact");

pub(super) struct World<'a> {
    /// Under the key of an ExternalArtifact is the generator that will make it.
    written: BTreeMap<ObjectKey, Object>,
    live: &'a BTreeMap<ObjectKey, Value>,
    consulted: RefCell<Consulted>,
}

/// What the repository had of the objects that reading one deployment asked for.
#[derive(Default)]
pub(super) struct Consulted(BTreeMap<ObjectKey, Option<Value>>);

impl Consulted {
    pub(super) fn outside_repository(&self) -> impl Iterator<Item = &ObjectKey> {
        self.0.iter().filter(|(_, body)| body.is_none()).map(|(key, _)| key)
    }
}

impl<'a> World<'a> {
    /// A deployment's copy of an object wins over one that the user has named.
    pub(super) fn of(
        parts: &[Part],
        given: &BTreeSet<String>,
        controller: Controller,
        live: &'a BTreeMap<ObjectKey, Value>,
    ) -> Self {
        let is_data = |kind: &GroupKind| *kind == kinds::CONFIG_MAP || *kind == kinds::SECRET;
        let is_read =
            |it: &&Object| controller.reads(&it.key.kind) || controller == Controller::Flux && is_data(&it.key.kind);
        let mut parts: Vec<&Part> = parts.iter().collect();
        parts.sort_by_key(|part| (!given.contains(&part.spec.header.name), &part.spec.header.name));
        let mut written = BTreeMap::new();
        for part in parts {
            for mut object in part.objects().iter().filter(is_read).cloned() {
                if object.namespace().is_none() {
                    object.set_namespace(part.spec.header.namespace.as_deref().or(Some(controller.usual_namespace())));
                }
                for artifact in object.items("spec.artifacts").iter().filter(|_| object.key.kind.kind == GENERATOR) {
                    written.insert(ARTIFACT.named(object.namespace(), artifact.text_or_empty("name")), object.clone());
                }
                written.insert(object.key.clone(), object);
            }
        }
        Self { written, live, consulted: RefCell::default() }
    }

    pub(super) fn objects(&self) -> impl Iterator<Item = &Object> {
        self.written.values()
    }

    pub(super) fn get(&self, key: &ObjectKey) -> Option<&Value> {
        let written = self.written.get(key).map(|object| &object.body);
        self.consulted.borrow_mut().0.insert(key.clone(), written.cloned());
        written.or_else(|| self.live.get(key))
    }

    /// All that was asked for since the last call.
    pub(super) fn take_consulted(&self) -> Consulted {
        self.consulted.take()
    }

    pub(super) fn still_has(&self, consulted: &Consulted) -> bool {
        consulted.0.iter().all(|(key, body)| self.written.get(key).map(|object| &object.body) == body.as_ref())
    }
}
