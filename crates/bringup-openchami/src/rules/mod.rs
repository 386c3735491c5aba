//! The findings about nodes. Each rule's file has its manual and its check.

pub mod address_outside_subnet;
pub mod boot_configuration_loses;
pub mod duplicate_node_value;
pub mod invalid_boot_group;
pub mod invalid_mapping;
pub mod node_conflict;
pub mod node_has_leftovers;
pub mod node_needs_reboot;
pub mod nothing_to_boot;
pub mod openchami_failed;
pub mod openchami_token;

use std::collections::BTreeMap;

use bringup_model::Finding;

const SHOWN_OF_RULE: usize = 20;

/// One slip in a spreadsheet's formula spoils thousands of rows.
pub(crate) fn cut_short(findings: Vec<Finding>) -> Vec<Finding> {
    let (mut shown, mut counts) = (Vec::new(), BTreeMap::new());
    for finding in findings {
        let (last, count) = counts.entry((finding.rule.name, finding.severity)).or_insert((0, 0));
        *count += 1;
        if *count <= SHOWN_OF_RULE {
            *last = shown.len();
            shown.push(finding);
        }
    }
    for (last, count) in counts.into_values().filter(|(_, count)| *count > SHOWN_OF_RULE) {
        shown[last].notes.push(format!("{} more like this are not shown", count - SHOWN_OF_RULE));
    }
    shown
}
