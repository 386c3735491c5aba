//! The requests that turn one set of records into another, in an order that is safe to break off.

use std::collections::{BTreeMap, BTreeSet};

use serde::Serialize;
use serde_json::{Value, json};

use crate::client::{Service, path};
use crate::records::{BootConfiguration, Hardware, OWNER_LABEL, Records, Resource, bmc_of};

/// The release's gateway ends a request after ten seconds.
const BATCH: usize = 500;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Method {
    Post,
    Put,
    Patch,
    Delete,
}

#[derive(Clone, Debug)]
pub(crate) struct Write {
    pub(crate) service: Service,
    pub(crate) method: Method,
    pub(crate) path: String,
    pub(crate) body: Value,
}

fn smd(method: Method, path: impl Into<String>, body: Value) -> Write {
    Write { service: Service::Smd, method, path: path.into(), body }
}

/// A template is what a service is most likely to refuse, so it goes first. The hardware record says whose a node is, so it comes
/// before the node's other records and goes after them. A node has something to boot before DHCP knows it, since boot-service
/// halts one that has nothing.
pub(super) fn between(old: &Records, new: &Records, mark: &str) -> Vec<Vec<Write>> {
    let widened = widened(&old.boot_configurations, &new.boot_configurations);
    let configurations = (Service::Boot, path::CONFIGURATIONS);
    let [widen, _] = resources(configurations, &old.boot_configurations, &widened);
    let existing: Vec<_> = new.boot_configurations.iter().filter(|it| !it.uid.is_empty()).cloned().collect();
    let [narrow, _] = resources(configurations, &widened, &existing);
    let [_, drop_configurations] = resources(configurations, &old.boot_configurations, &new.boot_configurations);
    let [put_nodes, drop_nodes] = resources((Service::Boot, path::BOOT_NODES), &old.boot_nodes, &new.boot_nodes);
    let [put_instances, drop_instances] =
        resources((Service::Metadata, path::INSTANCES), &old.instances, &new.instances);
    let [put_templates, drop_templates] =
        resources((Service::Metadata, path::TEMPLATES), &old.templates, &new.templates);
    let [free_interfaces, put_interfaces] = interfaces(old, new);
    let [leave_groups, join_groups] = groups(old, new, mark);
    let phases = [
        put_templates,
        hardware(old, new),
        [widen, put_nodes, put_instances].concat(),
        free_interfaces,
        put_interfaces,
        components(old, new),
        leave_groups,
        join_groups,
        [narrow, drop_configurations, drop_templates].concat(),
        deletions(path::COMPONENTS, &old.components, &new.components),
        [drop_nodes, drop_instances].concat(),
        deletions(path::HARDWARE, &old.hardware, &new.hardware),
    ];
    phases.into_iter().filter(|phase| !phase.is_empty()).collect()
}

/// A node that moves is added to its new configuration before it leaves the old one.
fn widened(old: &[BootConfiguration], new: &[BootConfiguration]) -> Vec<BootConfiguration> {
    let widen = |new: &BootConfiguration| {
        let Some(old) = old.iter().find(|old| old.uid == new.uid) else { return new.clone() };
        let known: BTreeSet<_> = old.spec.macs.iter().collect();
        if new.spec.macs.iter().all(|mac| known.contains(mac)) {
            return old.clone();
        }
        let mut both = new.clone();
        both.spec.macs =
            known.into_iter().chain(&new.spec.macs).collect::<BTreeSet<_>>().into_iter().cloned().collect();
        both
    };
    new.iter().map(widen).collect()
}

/// What creates and updates, and what deletes.
fn resources<Spec: Serialize + PartialEq>(
    (service, kind): (Service, &str),
    old: &[Resource<Spec>],
    new: &[Resource<Spec>],
) -> [Vec<Write>; 2] {
    let mut old: BTreeMap<_, _> = old.iter().filter(|it| !it.uid.is_empty()).map(|it| (&it.uid, it)).collect();
    let put = |it: &Resource<Spec>| {
        let labels: BTreeMap<_, _> = it.owner.iter().map(|owner| (OWNER_LABEL, owner)).collect();
        let body = json!({"metadata": {"name": it.name}, "labels": labels, "spec": it.spec});
        let (method, path) = match it.uid.as_str() {
            "" => (Method::Post, kind.to_owned()),
            uid => (Method::Put, path::of(kind, uid)),
        };
        Write { service, method, path, body }
    };
    let puts = new.iter().filter(|it| old.remove(&it.uid) != Some(it)).map(put).collect();
    let delete = |uid: &String| Write { service, method: Method::Delete, path: path::of(kind, uid), body: Value::Null };
    [puts, old.into_keys().map(delete).collect()]
}

fn deletions<T>(collection: &str, old: &BTreeMap<String, T>, new: &BTreeMap<String, T>) -> Vec<Write> {
    let gone = old.keys().filter(|key| !new.contains_key(*key));
    gone.map(|key| smd(Method::Delete, path::of(collection, key), Value::Null)).collect()
}

fn batches(method: Method, path: &str, key: &str, items: &[Value]) -> Vec<Write> {
    items.chunks(BATCH).map(|batch| smd(method, path, json!({key: batch}))).collect()
}

fn hardware(old: &Records, new: &Records) -> Vec<Write> {
    let record = |(xname, Hardware { tag, description, whole }): (&String, &Hardware)| {
        let mut record = if whole.is_object() {
            whole.clone()
        } else {
            json!({"ID": xname, "NodeLocationInfo": {"Id": xname, "Name": xname}})
        };
        record["NodeLocationInfo"]["Description"] = json!(description);
        record["PopulatedFRU"]["NodeFRUInfo"]["SerialNumber"] = json!(tag);
        record
    };
    let changed = new.hardware.iter().filter(|(xname, it)| old.hardware.get(*xname) != Some(it));
    batches(Method::Post, path::HARDWARE, "Hardware", &changed.map(record).collect::<Vec<_>>())
}

fn components(old: &Records, new: &Records) -> Vec<Write> {
    let (mut created, mut renumbered) = (Vec::new(), Vec::new());
    for (xname, it) in &new.components {
        match (old.components.get(xname), bmc_of(xname)) {
            (None, None) => created.push(json!({"ID": xname, "Type": "NodeBMC", "State": "On", "Enabled": true})),
            (None, Some(_)) => created.push(
                json!({"ID": xname, "Type": "Node", "State": "On", "Enabled": true, "NID": it.nid, "Role": it.role}),
            ),
            (Some(before), _) if before.nid != it.nid => renumbered.push(json!({"ID": xname, "NID": it.nid})),
            _ => {}
        }
    }
    let renumbered = batches(Method::Patch, &path::of(path::COMPONENTS, "BulkNID"), "Components", &renumbered);
    [batches(Method::Post, path::COMPONENTS, "Components", &created), renumbered].concat()
}

/// An address is given up before another interface gets it, so that DHCP never has it twice.
fn interfaces(old: &Records, new: &Records) -> [Vec<Write>; 2] {
    let holders: BTreeMap<_, _> =
        new.interfaces.iter().flat_map(|(mac, it)| it.addresses.iter().map(move |it| (&it.ip, mac))).collect();
    let (mut free, mut put) = (Vec::new(), Vec::new());
    for (mac, before) in old.interfaces.iter().filter(|(mac, it)| new.interfaces.get(mac) != Some(it)) {
        let kept: Vec<_> =
            before.addresses.iter().filter(|it| holders.get(&it.ip).is_none_or(|to| *to == mac)).collect();
        let path = path::of(path::INTERFACES, &mac.id());
        if !new.interfaces.contains_key(mac) {
            free.push(smd(Method::Delete, path, Value::Null));
        } else if kept.len() < before.addresses.len() {
            free.push(smd(Method::Patch, path, json!({"IPAddresses": kept})));
        }
    }
    for (mac, it) in new.interfaces.iter().filter(|(mac, it)| old.interfaces.get(mac) != Some(it)) {
        let mut body = json!({"ComponentID": it.component, "Description": it.description, "IPAddresses": it.addresses});
        put.push(if old.interfaces.contains_key(mac) {
            smd(Method::Patch, path::of(path::INTERFACES, &mac.id()), body)
        } else {
            body["MACAddress"] = mac.to_string().into();
            smd(Method::Post, path::INTERFACES, body)
        });
    }
    [free, put]
}

/// One member at a time, since a list that is replaced whole would lose what another tool has added meanwhile. Nodes leave first,
/// in case that the groups exclude each other.
fn groups(old: &Records, new: &Records, mark: &str) -> [Vec<Write>; 2] {
    let (mut leave, mut join) = (deletions(path::GROUPS, &old.groups, &new.groups), Vec::new());
    for (label, group) in &new.groups {
        let Some(before) = old.groups.get(label) else {
            let body = json!({"label": label, "tags": [mark], "members": {"ids": group.members}});
            join.push(smd(Method::Post, path::GROUPS, body));
            continue;
        };
        let members = format!("{}/members", path::of(path::GROUPS, label));
        // A component that is deleted leaves its groups by itself.
        let left = before.members.difference(&group.members).filter(|it| new.components.contains_key(*it));
        leave.extend(left.map(|xname| smd(Method::Delete, path::of(&members, xname), Value::Null)));
        join.extend(group.members.difference(&before.members).map(|it| smd(Method::Post, &members, json!({"id": it}))));
        if group.tags != before.tags {
            join.push(smd(Method::Patch, path::of(path::GROUPS, label), json!({"tags": group.tags})));
        }
    }
    [leave, join]
}
