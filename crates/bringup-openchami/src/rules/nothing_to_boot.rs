use std::collections::BTreeMap;

use bringup_model::{Finding, count, did_you_mean};

use crate::Fleet;
use crate::mapping::{Column, Row};

bringup_model::rule! {
    /// A row of the mapping file names a functional group that the component's `groups` doesn't have.
    ///
    /// ## Why it matters
    /// The node would get an address, and no kernel.
    ///
    /// ## What to do
    /// Add the group with its `kernel`, or correct the cell.
    pub NOTHING_TO_BOOT = "nothing-to-boot"
}

pub(crate) fn check(fleet: &Fleet) -> Vec<Finding> {
    let mut unknown: BTreeMap<&String, (&Row, usize)> = BTreeMap::new();
    for row in fleet.rows.iter().filter(|row| !fleet.groups.contains_key(&row.server.group)) {
        unknown.entry(&row.server.group).or_insert((row, 0)).1 += 1;
    }
    let report = |(group, (first, nodes)): (&String, (&Row, usize))| {
        let help = did_you_mean(group, fleet.groups.values().map(|it| it.name.as_str()));
        NOTHING_TO_BOOT
            .error(format!("the group `{group}`, with {}, has nothing to boot", count(nodes, "node")))
            .label(first.span(Column::FunctionalGroup), "")
            .help(help.unwrap_or_else(|| "add it to the component's `groups`, with a `kernel`".to_owned()))
    };
    unknown.into_iter().map(report).collect()
}
