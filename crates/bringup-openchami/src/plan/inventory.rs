//! Drafts SMD's records.

use std::collections::{BTreeMap, BTreeSet};
use std::net::Ipv4Addr;

use bringup_model::Finding;

use super::Roster;
use crate::mac::Mac;
use crate::mapping::{Column, Row};
use crate::records::{Address, Component, Hardware, Interface, MARK, Records, SmdGroup, TAG_ONLY_MARK, bmc_of};
use crate::rules::node_conflict;

/// Gives the conflicts.
pub(super) fn draft(roster: &Roster, wanted: &mut Records) -> Vec<Finding> {
    let mut findings = hardware(roster, wanted);
    findings.extend(components(roster, wanted));
    findings.extend(interfaces(roster, wanted));
    for xname in roster.removed() {
        wanted.components.remove(xname);
    }
    let in_use = wanted.components.keys().filter_map(|it| bmc_of(it));
    let in_use: BTreeSet<_> = in_use.chain(wanted.interfaces.values().map(|it| &*it.component)).collect();
    let idle: Vec<_> = roster.removed().filter_map(|it| bmc_of(it)).filter(|bmc| !in_use.contains(bmc)).collect();
    idle.into_iter().for_each(|bmc| drop(wanted.components.remove(bmc)));
    groups(roster, wanted);
    findings
}

fn hardware(Roster { intent, observed, rows, leaving, .. }: &Roster, wanted: &mut Records) -> Vec<Finding> {
    wanted.hardware.retain(|xname, it| !(leaving.contains(xname) && intent.has_tagged(&it.description)));
    let mut findings = Vec::new();
    for (row, xname) in rows {
        let record = wanted.hardware.entry((*xname).clone()).or_insert_with(|| {
            let mark = if observed.components.contains_key(*xname) { TAG_ONLY_MARK } else { MARK };
            Hardware { description: format!("{mark}{}", intent.owner), ..Hardware::default() }
        });
        if intent.adopts {
            record.description = intent.mark();
        }
        let owner = record.description.strip_prefix(MARK);
        if !intent.has_tagged(&record.description) && (owner.is_some() || record.tag != row.server.tag) {
            let record = format!("the hardware record of `{xname}`");
            findings.push(node_conflict::foreign(&record, owner, row.span(Column::ServiceTag)));
        }
        record.tag.clone_from(&row.server.tag);
    }
    findings
}

/// A node named like `nid007` has that number. Another keeps its own, or gets the next after the highest.
fn components(Roster { intent, observed, rows, concerned, .. }: &Roster, wanted: &mut Records) -> Vec<Finding> {
    let numbered = || observed.components.iter().filter_map(|(xname, it)| Some((it.nid?, xname)));
    let others: BTreeMap<_, _> = numbered().filter(|(_, xname)| !concerned.contains(*xname)).collect();
    let named: BTreeSet<_> = rows.iter().filter_map(|(row, _)| row.server.named_nid()).collect();
    let mut highest = numbered().map(|(nid, _)| nid).chain(named.last().copied()).max().unwrap_or(0).max(0);
    let mut findings = Vec::new();
    for (row, xname) in rows {
        let before = observed.components.get(*xname).map(|it| it.nid);
        let kept = before.flatten().filter(|nid| *nid > 0 && !named.contains(nid));
        let nid = row.server.named_nid().or(kept).unwrap_or_else(|| {
            highest = highest.saturating_add(1);
            highest
        });
        if before != Some(Some(nid)) {
            if let Some(holder) = others.get(&nid) {
                findings.push(node_conflict::taken(&format!("the number {nid}"), holder, row.span(Column::Hostname)));
            } else if before.is_some() && wanted.hardware[*xname].description != intent.mark() {
                let record = format!("the number of `{xname}`");
                findings.push(node_conflict::foreign(&record, None, row.span(Column::Hostname)));
            }
        }
        // boot-service copies only nodes of the roles `Compute` and `Application`.
        let new = || Component { role: "Compute".to_owned(), ..Component::default() };
        wanted.components.entry((*xname).clone()).or_insert_with(new).nid = Some(nid);
        if let (Some(_), Some(bmc)) = (row.server.bmc_mac, bmc_of(xname)) {
            wanted.components.entry(bmc.to_owned()).or_default();
        }
    }
    findings
}

/// An interface as a row asks for it.
struct Port<'a> {
    row: &'a Row,
    component: &'a str,
    ip: Option<Ipv4Addr>,
    /// Of its MAC address and of its IP address.
    columns: [Column; 2],
}

fn interfaces(Roster { intent, rows, concerned, .. }: &Roster, wanted: &mut Records) -> Vec<Finding> {
    let mut ports: BTreeMap<Mac, Port> = BTreeMap::new();
    for (row, xname) in rows {
        let (server, columns) = (&row.server, [Column::AdminMac, Column::AdminIp]);
        ports.insert(server.admin_mac, Port { row, component: xname, ip: Some(server.admin_ip), columns });
        if let (Some(mac), Some(component)) = (server.bmc_mac, bmc_of(xname)) {
            ports.insert(mac, Port { row, component, ip: server.bmc_ip, columns: [Column::BmcMac, Column::BmcIp] });
        }
    }
    let by_ip: BTreeMap<_, _> = ports.values().filter_map(|port| Some((port.ip?.to_string(), port))).collect();
    let (mark, mut findings) = (intent.mark(), Vec::new());
    wanted.interfaces.retain(|mac, it| {
        let is_concerned = concerned.contains(&it.component);
        let rival = it.addresses.iter().find_map(|address| by_ip.get_key_value(&address.ip));
        if ports.contains_key(mac) {
            return true;
        } else if is_concerned && (it.description == mark || intent.adopts && rival.is_some()) {
            return false;
        }
        findings.extend(rival.map(|(ip, Port { row, columns, .. })| {
            if is_concerned {
                let record = format!("the interface `{mac}`, which has `{ip}`,");
                return node_conflict::foreign(&record, it.description.strip_prefix(MARK), row.span(columns[1]));
            }
            let holder = if it.component.is_empty() { mac.to_string() } else { it.component.clone() };
            node_conflict::taken(&format!("the address `{ip}`"), &holder, row.span(columns[1]))
        }));
        true
    });
    for (mac, Port { row, component, ip, columns }) in &ports {
        let new = || Interface { description: mark.clone(), ..Interface::default() };
        let interface = wanted.interfaces.entry(*mac).or_insert_with(new);
        let before = interface.clone();
        if intent.adopts {
            interface.description.clone_from(&mark);
        }
        let is_own = interface.description == mark;
        (*component).clone_into(&mut interface.component);
        match (ip.map(|it| it.to_string()), interface.addresses.first_mut()) {
            (Some(ip), Some(first)) => first.ip = ip,
            (Some(ip), None) => interface.addresses.push(Address { ip, ..Address::default() }),
            (None, _) if is_own => interface.addresses.clear(),
            (None, _) => {}
        }
        if !before.component.is_empty() && !concerned.contains(&before.component) {
            findings.push(node_conflict::taken(&format!("`{mac}`"), &before.component, row.span(columns[0])));
        } else if !is_own && *interface != before {
            let span = row.span(columns[usize::from(interface.component == before.component)]);
            let record = format!("the interface `{mac}`");
            findings.push(node_conflict::foreign(&record, before.description.strip_prefix(MARK), span));
        }
    }
    findings
}

/// Only the fleet's own nodes join or leave a group, so one that others made can be shared.
fn groups(roster: &Roster, wanted: &mut Records) {
    let Roster { fleet, intent, observed, concerned, .. } = roster;
    let (mark, components) = (intent.mark(), &wanted.components);
    let is_booted = |label: &String| {
        observed.boot_configurations.iter().any(|it| it.name == *label && it.owner.as_ref() == Some(&intent.owner))
    };
    for (label, group) in &mut wanted.groups {
        let is_role = group.tags.contains(&mark) || fleet.groups.contains_key(label) || is_booted(label);
        group.members.retain(|it| !concerned.contains(it) || components.contains_key(it) && !is_role);
    }
    for (label, nodes) in roster.groups() {
        let new = || SmdGroup { tags: vec![mark.clone()], ..SmdGroup::default() };
        let group = wanted.groups.entry(label.clone()).or_insert_with(new);
        group.members.extend(nodes.into_iter().map(|(_, xname)| xname.clone()));
        if intent.adopts && !group.tags.contains(&mark) {
            group.tags.retain(|tag| !tag.starts_with(MARK));
            group.tags.push(mark.clone());
        }
    }
    wanted.groups.retain(|_, group| !(group.members.is_empty() && group.tags.contains(&mark)));
}
