//! Drafts the objects of boot-service and metadata-service, once SMD's records are drafted.

use std::collections::{BTreeMap, BTreeSet};

use bringup_model::Finding;

use super::Roster;
use super::named::Named;
use crate::Group;
use crate::mac::Mac;
use crate::mapping::Column;
use crate::records::{BootSpec, InstanceSpec, Records, Resource, TemplateSpec};
use crate::rules::node_conflict;

/// Gives the conflicts.
pub(super) fn draft(roster: &Roster, wanted: &mut Records) -> Vec<Finding> {
    nodes(roster, wanted);
    let mut findings = configurations(roster, wanted);
    if roster.intent.has_metadata {
        findings.extend(instances(roster, wanted));
        findings.extend(templates(roster, wanted));
    }
    findings
}

/// boot-service would copy these from SMD itself, but up to ten minutes later, and it never removes one.
fn nodes(roster: &Roster, wanted: &mut Records) {
    let owner = Some(roster.intent.owner.clone());
    let mut copies: BTreeMap<_, Vec<_>> = BTreeMap::new();
    wanted.boot_nodes.drain(..).for_each(|it| copies.entry(it.spec.xname.clone()).or_default().push(it));
    roster.removed().for_each(|xname| drop(copies.remove(xname)));
    let mut memberships = wanted.memberships();
    for (row, xname) in &roster.rows {
        let copies = copies.entry((*xname).clone()).or_default();
        let new = || Resource { name: (*xname).clone(), owner: owner.clone(), ..Resource::default() };
        copies.extend(copies.is_empty().then(new));
        let mut position = 0..;
        copies.retain(|it| position.next() == Some(0) || it.owner != owner);
        let (component, groups) = (&wanted.components[*xname], memberships.remove(xname.as_str()).unwrap_or_default());
        for Resource { spec, .. } in copies {
            (spec.xname, spec.boot_mac) = ((*xname).clone(), row.server.admin_mac.to_string());
            (spec.nid, spec.groups) = (component.nid.unwrap_or_default(), groups.clone());
            (spec.role, spec.sub_role) = (component.role.clone(), component.sub_role.clone());
        }
    }
    wanted.boot_nodes = copies.into_values().flatten().collect();
}

fn configurations(roster: &Roster, wanted: &mut Records) -> Vec<Finding> {
    let mut named = Named::new(roster.intent, "boot configuration", &wanted.boot_configurations);
    let keep_others = |spec: &mut BootSpec| {
        let holder = |mac: &String| wanted.interfaces.get(&Mac::parse(mac)?).map(|it| &it.component);
        spec.macs.retain(|mac| holder(mac).is_some_and(|it| !roster.concerned.contains(it)));
    };
    let mut findings = Vec::new();
    for (label, nodes) in roster.groups() {
        let Some(group) = roster.fleet.groups.get(label) else { continue };
        let macs: BTreeSet<_> = nodes.iter().map(|(row, _)| row.server.admin_mac).collect();
        let edit = |spec: &mut BootSpec| {
            [spec.kernel, spec.initrd, spec.params] = group.image().map(str::to_owned);
            spec.priority = group.priority;
            keep_others(spec);
            spec.macs.extend(macs.iter().map(Mac::to_string));
            spec.macs.sort();
        };
        let agrees = |spec: &BootSpec| {
            let listed: BTreeSet<_> = spec.macs.iter().filter_map(|mac| Mac::parse(mac)).collect();
            spec.boots(group) && (spec.groups.contains(label) || macs.is_subset(&listed))
        };
        findings.extend(named.settle(label, edit, agrees, || group.declared.clone()));
    }
    // One that selects nothing would be the default of every node.
    let all = named.finish(|Resource { spec, .. }| {
        keep_others(spec);
        !(spec.macs.is_empty() && spec.hosts.is_empty() && spec.nids.is_empty() && spec.groups.is_empty())
    });
    wanted.boot_configurations = all;
    findings
}

fn instances(Roster { fleet, intent, rows, concerned, .. }: &Roster, wanted: &mut Records) -> Vec<Finding> {
    let is_other_node = |name: &String| !concerned.contains(name) && wanted.components.contains_key(name);
    let others = wanted.instances.iter().filter(|it| is_other_node(&it.name));
    let others: BTreeMap<_, _> = others.map(|it| (&it.spec.hostname, &it.name)).collect();
    let (mut named, mut findings) = (Named::new(intent, "instance data of", &wanted.instances), Vec::new());
    for (row, xname) in rows {
        let (hostname, span) = (&row.server.hostname, || row.span(Column::Hostname));
        let seed_url = fleet.groups.get(&row.server.group).and_then(Group::seed_url);
        let edit = |spec: &mut InstanceSpec| {
            seed_url.inspect(|url| (*url).clone_into(&mut spec.cloud_init_base_url));
            (spec.instance_id, spec.hostname, spec.local_hostname) =
                ((*xname).clone(), hostname.clone(), hostname.clone());
        };
        findings.extend(named.settle(xname, edit, |spec| spec.hostname == *hostname, span));
        let holder = others.get(hostname);
        findings.extend(holder.map(|it| node_conflict::taken(&format!("the host name `{hostname}`"), it, span())));
    }
    wanted.instances = named.finish(|it| !concerned.contains(&it.name));
    findings
}

fn templates(roster: &Roster, wanted: &mut Records) -> Vec<Finding> {
    let (mut named, mut findings) = (Named::new(roster.intent, "cloud-init template", &wanted.templates), Vec::new());
    let groups = roster.groups();
    for (label, group) in groups.keys().filter_map(|label| roster.fleet.groups.get_key_value(*label)) {
        let Some(text) = group.cloud_init.as_ref().map(|it| &it.text) else { continue };
        let edit = |spec: &mut TemplateSpec| spec.template.clone_from(text);
        findings.extend(named.settle(label, edit, |spec| spec.template == *text, || group.declared.clone()));
    }
    // A group that has left the fleet keeps its template while bringup's own group has nodes that are not pruned.
    let mark = roster.intent.mark();
    let is_left = |label: &String| wanted.groups.get(label).is_some_and(|it| it.tags.contains(&mark));
    wanted.templates =
        named.finish(|it| !groups.contains_key(&it.name) && (is_left(&it.name) || !roster.intent.prunes));
    findings
}
