use std::collections::BTreeMap;

use bringup_model::{Finding, quoted_list};

use crate::Fleet;
use crate::records::{BootConfiguration, Records};
use crate::selection::{POINTS_FOR_MAC, Selection};

bringup_model::rule! {
    /// A node would boot with a different configuration from its group's.
    ///
    /// ## Why it matters
    /// boot-service picks the configuration that matches a node most specifically: a MAC address scores highest, then
    /// the node number, the xname and a group. Priority breaks ties. So an old configuration that still lists a node
    /// keeps it on the old image.
    ///
    /// ## What to do
    /// Remove the node from the other configuration. If the scores are equal, you can raise the group's `priority`
    /// instead. If the other configuration should win, such as a rescue image, add this finding to `allow`.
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
