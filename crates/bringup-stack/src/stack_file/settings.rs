//! The keys of a stack file that speak of the whole stack.

use std::collections::BTreeMap;

use bringup_model::yaml::{self, Dialect};
use bringup_model::{Allowance, ClusterPin, Fault, GroupKind, ReadinessRule, Spanned, Stack};
use serde_json::Value;

use super::check_component;
use crate::field::{Field, Record};
use crate::files::Place;

pub(super) const CLUSTER_KEYS: &[&str] = &["context", "server", "uid"];
const REQUIREMENTS: &[&str] = &["kubernetes", "os", "osVersion", "kernel", "gpuModel", "gpuCount"];

pub(super) fn read(top: &Record<'_>, components: &[&str]) -> Stack {
    Stack {
        name: top.get("name").and_then(Field::name),
        cluster: top.get("cluster").and_then(cluster),
        target: top.text("target"),
        requires: top.get("requires").map(requires).unwrap_or_default(),
        readiness: top.items("readiness").filter_map(readiness).collect(),
        allow: top.items("allow").filter_map(|field| allowance(field, components)).collect(),
        remedies: top.get("remedies").map(remedies).unwrap_or_default(),
        knowledge: top.items("knowledge").filter_map(knowledge).flatten().collect(),
        verify: top.get("verify").map(super::verify::read).unwrap_or_default(),
        ..Stack::default()
    }
}

fn cluster(field: Field<'_>) -> Option<Spanned<ClusterPin>> {
    let record = field.record(CLUSTER_KEYS);
    if field.is_map() && field.node.entries().iter().all(|entry| entry.value.is_null() && entry.value.tag.is_none()) {
        return field.refuse("`cluster` must give a `context`, a `server` or a `uid`");
    }
    let pin = ClusterPin { context: record.text("context"), server: record.text("server"), uid: record.text("uid") };
    Some(field.spanned(pin))
}

fn requires(field: Field<'_>) -> BTreeMap<String, Spanned<String>> {
    let record = field.record(REQUIREMENTS);
    let given = REQUIREMENTS.iter().filter_map(|key| record.get(key));
    given.filter_map(|field| Some((field.key.to_owned(), field.spanned(field.text()?)))).collect()
}

fn readiness(field: Field<'_>) -> Option<Spanned<ReadinessRule>> {
    let record = field.record(&["apiVersion", "kind", "current", "inProgress", "failed"]);
    let (kind, current) = (record.require("kind"), record.require("current"));
    let (in_progress, failed) = (record.text("inProgress"), record.text("failed"));
    let mut kind = GroupKind::parse(&kind?.text()?);
    if let Some((group, _)) = record.text("apiVersion").as_deref().and_then(|text| text.split_once('/')) {
        kind.group = group.to_owned().into();
    }
    Some(field.spanned(ReadinessRule { kind, in_progress, failed, current: current?.text()? }))
}

fn allowance(field: Field<'_>, components: &[&str]) -> Option<Spanned<Allowance>> {
    let record = field.record(&["finding", "reason", "component", "object"]);
    let (finding, reason) = (record.require("finding"), record.require("reason"));
    let component =
        record.get("component").and_then(|field| field.text().inspect(|name| check_component(name, field, components)));
    let object = record.get("object").and_then(Field::pattern).map(|pattern| pattern.value);
    Some(finding?.spanned(Allowance { finding: finding?.text()?, reason: reason?.text()?, component, object }))
}

fn remedies(field: Field<'_>) -> BTreeMap<String, Spanned<bool>> {
    let switch = |name: &str, field: Field<'_>| {
        Some((name.to_owned(), Spanned { value: field.boolean()?, span: field.key_span() }))
    };
    if field.is_map() {
        field.entries().filter_map(|field| switch(field.key, field)).collect()
    } else {
        switch("all", field).into_iter().collect()
    }
}

fn knowledge(field: Field<'_>) -> Option<Vec<Spanned<Value>>> {
    if field.is_map() {
        return Some(vec![field.spanned(field.node.to_value())]);
    }
    knowledge_file(&field.place()?).map_err(|fault| field.report(*fault)).ok()
}

fn knowledge_file(file: &Place) -> Result<Vec<Spanned<Value>>, Fault> {
    let source = file.read()?;
    let documents = yaml::documents(&source, Dialect::Kubernetes);
    documents.map(|document| document.map(|it| Spanned { value: it.root.into_value(), span: it.text })).collect()
}
