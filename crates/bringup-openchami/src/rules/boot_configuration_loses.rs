use std::collections::BTreeMap;

use bringup_model::{Finding, quoted_list};

use crate::Fleet;
use crate::records::{BootConfiguration, Records};
use crate::selection::{POINTS_FOR_MAC, Selection};

bringup_model::rule! {
    /// A node would boot another configuration than that of its group.
    ///
    /// ## Why it matters
    /// boot-service gives a configuration 100 points for a node's MAC address, 75 for its number, 50 for its xname and 25 for each
    /// of its groups. The most points win, then the highest priority, then the first name. An old configuration that still lists
    /// a node therefore keeps it on the old image after its role has changed.
    ///
    /// ## What to do
    /// Take the node out of the other configuration. If the points are equal, a higher `priority` for the group settles it too.
    /// If the other configuration is meant to win, as one for a rescue is, add this finding to `allow`.
    pub BOOT_CONFIGURATION_LOSES = "boot-configuration-loses"
}

/// `xnames` are those of the fleet's rows.
pub(crate) fn check(fleet: &Fleet, xnames: &[String], records: &Records) -> Vec<Finding> {
    let selection = Selection::of(records);
    let mut beaten: BTreeMap<_, (&BootConfiguration, Vec<&String>)> = BTreeMap::new();
    for (server, xname) in fleet.servers().zip(xnames) {
        let Some((points, winner)) = selection.winner(xname) else { continue };
        if !fleet.groups.get(&server.group).is_some_and(|group| winner.spec.boots(group)) {
            let (_, nodes) = beaten.entry((&server.group, &winner.name, points)).or_insert((winner, Vec::new()));
            nodes.push(&server.hostname);
        }
    }
    let report = |((label, name, points), (winner, nodes)): ((&String, _, u32), (&BootConfiguration, Vec<&String>))| {
        let (group, priority) = (fleet.groups.get(label)?, winner.spec.priority);
        let message = format!("{} would boot the configuration `{name}`, and not `{label}`", quoted_list(nodes));
        let way_out = if points == POINTS_FOR_MAC && priority < 100 {
            format!(", or give the group a `priority` above {priority}")
        } else {
            String::new()
        };
        let finding = BOOT_CONFIGURATION_LOSES
            .error(message)
            .label(group.declared.clone(), format!("{POINTS_FOR_MAC} points, priority {}", group.priority))
            .note(format!("`{name}` has {points} points and priority {priority}, and boots `{}`", winner.spec.kernel));
        Some(finding.help(format!("take the nodes out of `{name}`{way_out}")))
    };
    beaten.into_iter().filter_map(report).collect()
}
