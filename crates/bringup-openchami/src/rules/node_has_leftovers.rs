use std::collections::{BTreeMap, BTreeSet};

use bringup_model::{Finding, quoted_list};

use crate::Fleet;
use crate::mapping::{Column, Row};
use crate::records::Records;

bringup_model::rule! {
    /// A node has a second interface in SMD, or is still in another role's group, and bringup didn't create that
    /// record.
    ///
    /// ## Why it matters
    /// boot-service copies the nodes from SMD every few minutes, and takes whichever interface is listed last as the one that
    /// boots. metadata-service gives a node the cloud-init templates of all its groups.
    ///
    /// ## What to do
    /// Remove the interface or the membership with the tool that made it, for example `ochami smd`.
    pub NODE_HAS_LEFTOVERS = "node-has-leftovers"
}

/// `xnames` are those of the fleet's rows.
pub(crate) fn check(fleet: &Fleet, xnames: &[String], records: &Records) -> Vec<Finding> {
    let rows: BTreeMap<&String, &Row> = xnames.iter().zip(&fleet.rows).collect();
    let mut findings = Vec::new();
    for (mac, interface) in &records.interfaces {
        if let Some(row) = rows.get(&interface.component).filter(|row| row.server.admin_mac != *mac) {
            let message = format!(
                "`{}` also has the interface `{mac}`, which boot-service may mistake for the boot interface",
                row.server.hostname
            );
            findings.push(NODE_HAS_LEFTOVERS.warning(message).label(row.span(Column::AdminMac), ""));
        }
    }
    let roles: BTreeSet<_> = records.boot_configurations.iter().map(|it| it.name.to_ascii_lowercase()).collect();
    let has_template = |label: &str| records.templates.iter().any(|it| it.name == label);
    for (label, group) in records.groups.iter().filter(|(label, _)| roles.contains(*label) && has_template(label)) {
        let members = group.members.iter().filter_map(|xname| rows.get(xname));
        let strays: Vec<_> = members.filter(|row| row.server.group != *label).collect();
        if let Some(first) = strays.first() {
            let names = quoted_list(strays.iter().map(|row| &row.server.hostname));
            let message = format!("{names} would also run the cloud-init template of the group `{label}`");
            findings.push(NODE_HAS_LEFTOVERS.warning(message).label(first.span(Column::FunctionalGroup), ""));
        }
    }
    findings
}
