//! Each node before and after, as people think of it.

use std::collections::{BTreeMap, BTreeSet};

use bringup_model::preview::{NodeAction, NodeChange, NodeField};
use sha2::{Digest, Sha256};

use super::Roster;
use crate::mac::Mac;
use crate::records::{Interface, MARK, Records, bmc_of};
use crate::selection::Selection;

#[derive(Clone, Copy, PartialEq, Eq)]
enum Effect {
    AtOnce,
    AtBoot,
}

const FIELDS: [(&str, Effect); 15] = [
    ("serviceTag", Effect::AtOnce),
    ("hostname", Effect::AtBoot),
    ("nid", Effect::AtBoot),
    ("adminMac", Effect::AtBoot),
    ("adminIp", Effect::AtBoot),
    ("bmcMac", Effect::AtOnce),
    ("bmcIp", Effect::AtOnce),
    ("groups", Effect::AtOnce),
    ("bootMac", Effect::AtOnce),
    ("bootConfiguration", Effect::AtOnce),
    ("kernel", Effect::AtBoot),
    ("initrd", Effect::AtBoot),
    ("params", Effect::AtBoot),
    ("cloudInit", Effect::AtBoot),
    ("owner", Effect::AtOnce),
];

/// Others' nodes are among them if a change reaches them. Also gives the number of the fleet's nodes that stay as they are.
pub(super) fn between(roster: &Roster, wanted: &Records) -> (Vec<NodeChange>, usize) {
    let (before, after) = (Nodes::of(roster.observed), Nodes::of(wanted));
    let others = wanted.components.keys().filter(|it| bmc_of(it).is_some() && !roster.concerned.contains(*it));
    let listed = roster.rows.iter().map(|(row, xname)| (*xname, Some(&row.server.hostname)));
    let (mut changes, mut unchanged) = (Vec::new(), 0);
    for (xname, hostname) in listed.chain(roster.leaving.iter().chain(others).map(|xname| (xname, None))) {
        let (old, new) = (before.values(xname), after.values(xname));
        let is_leaving = roster.leaving.contains(xname);
        if old == new && !is_leaving {
            unchanged += usize::from(hostname.is_some());
            continue;
        }
        let action = match (is_leaving, roster.observed.components.contains_key(xname)) {
            (true, _) if wanted.components.contains_key(xname) => NodeAction::Release,
            (true, _) => NodeAction::Remove,
            (false, true) => NodeAction::Change,
            (false, false) => NodeAction::Create,
        };
        let [service_tag, known_name, ..] = if is_leaving { &old } else { &new };
        let node = hostname.or(Some(known_name).filter(|it| !it.is_empty())).unwrap_or(xname).clone();
        let (service_tag, mut fields, mut needs_reboot) = (service_tag.clone(), Vec::new(), false);
        for ((name, effect), (before, after)) in FIELDS.into_iter().zip(old.into_iter().zip(new)) {
            if before != after {
                needs_reboot |= effect == Effect::AtBoot && action == NodeAction::Change;
                fields.push(NodeField { name, before, after });
            }
        }
        changes.push(NodeChange { node, xname: xname.clone(), service_tag, action, fields, needs_reboot });
    }
    (changes, unchanged)
}

struct Nodes<'a> {
    records: &'a Records,
    interfaces: BTreeMap<&'a str, Vec<(&'a Mac, &'a Interface)>>,
    memberships: BTreeMap<&'a str, BTreeSet<String>>,
    hostnames: BTreeMap<&'a str, &'a str>,
    boot_macs: BTreeMap<&'a str, String>,
    /// The start of each template's digest.
    templates: BTreeMap<&'a str, String>,
    selection: Selection<'a>,
}

impl<'a> Nodes<'a> {
    fn of(records: &'a Records) -> Self {
        let mut interfaces: BTreeMap<_, Vec<_>> = BTreeMap::new();
        records.interfaces.iter().for_each(|it| interfaces.entry(it.1.component.as_str()).or_default().push(it));
        let digest = |text: &String| {
            let [a, b, c, d, ..] = <[u8; 32]>::from(Sha256::digest(text));
            format!("sha256:{:08x}", u32::from_be_bytes([a, b, c, d]))
        };
        Self {
            records,
            interfaces,
            memberships: records.memberships(),
            hostnames: records.instances.iter().map(|it| (&*it.name, &*it.spec.hostname)).collect(),
            boot_macs: records.boot_nodes.iter().map(|it| (&*it.spec.xname, it.spec.boot_mac.to_lowercase())).collect(),
            templates: records.templates.iter().map(|it| (&*it.name, digest(&it.spec.template))).collect(),
            selection: Selection::of(records),
        }
    }

    /// In the order of [`FIELDS`].
    fn values(&self, xname: &str) -> [String; FIELDS.len()] {
        let hardware = self.records.hardware.get(xname);
        let [admin_mac, admin_ip] = self.addresses(xname);
        let [bmc_mac, bmc_ip] = bmc_of(xname).map(|bmc| self.addresses(bmc)).unwrap_or_default();
        let groups = || self.memberships.get(xname).into_iter().flatten().map(String::as_str);
        let boot =
            self.selection.winner(xname).map(|(_, it)| [&it.name, &it.spec.kernel, &it.spec.initrd, &it.spec.params]);
        let [configuration, kernel, initrd, params] = boot.map(|it| it.map(String::clone)).unwrap_or_default();
        // It is shown only while boot-service's copy is wrong.
        let boot_mac = self.boot_macs.get(xname).filter(|it| !admin_mac.contains(*it)).cloned();
        [
            hardware.map(|it| it.tag.clone()).unwrap_or_default(),
            self.hostnames.get(xname).copied().unwrap_or_default().to_owned(),
            self.records.components.get(xname).and_then(|it| it.nid).map(|it| it.to_string()).unwrap_or_default(),
            admin_mac,
            admin_ip,
            bmc_mac,
            bmc_ip,
            joined(groups()),
            boot_mac.unwrap_or_default(),
            configuration,
            kernel,
            initrd,
            params,
            joined(groups().filter_map(|label| self.templates.get(label))),
            hardware.and_then(|it| it.description.strip_prefix(MARK)).unwrap_or_default().to_owned(),
        ]
    }

    /// The MAC addresses and the IP addresses.
    fn addresses(&self, component: &str) -> [String; 2] {
        let all = || self.interfaces.get(component).into_iter().flatten();
        [joined(all().map(|it| it.0)), joined(all().flat_map(|it| &it.1.addresses).map(|it| &it.ip))]
    }
}

fn joined(items: impl Iterator<Item = impl ToString>) -> String {
    items.map(|it| it.to_string()).collect::<Vec<_>>().join(", ")
}
