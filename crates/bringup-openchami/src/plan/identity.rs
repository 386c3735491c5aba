//! Gives each row its xname, as Omnia would.

use std::collections::{BTreeMap, BTreeSet};

use bringup_model::{Finding, quoted_list};

use super::Intent;
use crate::Fleet;
use crate::mapping::{Column, Server};
use crate::records::{Records, bmc_of, node_of};
use crate::rules::node_conflict::NODE_CONFLICT;

/// A known service tag keeps its xname. Another takes the one that its MAC addresses have, or else the first that is free.
pub(super) fn xnames(fleet: &Fleet, intent: &Intent, observed: &Records) -> (Vec<String>, Vec<Finding>) {
    let mut by_tag: BTreeMap<&String, Vec<&String>> = BTreeMap::new();
    observed.hardware.iter().for_each(|(xname, it)| by_tag.entry(&it.tag).or_default().push(xname));
    let (mut xnames, mut findings) = (vec![String::new(); fleet.rows.len()], Vec::new());
    let mut unknown = BTreeMap::new();
    for (position, row) in fleet.rows.iter().enumerate() {
        let Some(known) = by_tag.get(&row.server.tag) else {
            unknown.insert(&row.server.tag, position);
            continue;
        };
        xnames[position].clone_from(known[0]);
        if known.len() > 1 {
            let message = format!("SMD has the service tag `{}` at {}", row.server.tag, quoted_list(known));
            let finding = NODE_CONFLICT.error(message).label(row.span(Column::ServiceTag), "");
            findings.push(finding.help("delete the hardware records of all but one"));
        }
    }
    let mut claimed: BTreeSet<_> = xnames.iter().cloned().collect();
    let components = observed.hardware.keys().chain(observed.components.keys());
    let used: BTreeSet<_> = components.chain(observed.interfaces.values().map(|it| &it.component)).collect();
    let used: BTreeSet<_> = used.into_iter().map(|xname| bmc_of(xname).unwrap_or(xname)).collect();
    let mut free = (0..u32::MAX).map(bmc_at).filter(|bmc| !used.contains(bmc.as_str())).map(|bmc| node_of(&bmc));
    for position in unknown.into_values() {
        let shown = by_interfaces(&fleet.rows[position].server, intent, observed).find(|it| claimed.insert(it.clone()));
        xnames[position] = shown.or_else(|| free.next()).unwrap_or_default();
    }
    (xnames, findings)
}

/// A node with another service tag counts only if bringup gave it that tag, which has then been corrected.
fn by_interfaces<'a>(server: &Server, intent: &'a Intent, observed: &'a Records) -> impl Iterator<Item = String> + 'a {
    let holder = |mac| observed.interfaces.get(&mac).map(|it| &it.component);
    let node = holder(server.admin_mac).filter(|it| bmc_of(it).is_some()).cloned();
    let behind_bmc = server.bmc_mac.and_then(holder).map(|it| node_of(it));
    let candidates = node.into_iter().chain(behind_bmc.filter(|it| observed.components.contains_key(it)));
    candidates
        .filter(|it| observed.hardware.get(it).is_none_or(|it| it.tag.is_empty() || intent.has_tagged(&it.description)))
}

/// Omnia's scheme for the first 800. SMD knows only eight chassis in a cabinet, so further nodes go in further cabinets.
fn bmc_at(index: u32) -> String {
    format!("x{}c{}s{}b{}", 1000 + index / 800, index / 100 % 8, index / 10 % 10, index % 10)
}
