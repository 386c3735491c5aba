use bringup_model::preview::Preview;
use bringup_model::{Finding, count, quoted_list};

bringup_model::rule! {
    /// A node's kernel, parameters, address, host name or cloud-init data has changed.
    ///
    /// ## Why it matters
    /// A node reads these as it boots, so one that is running keeps the old ones. bringup never reboots a node.
    ///
    /// ## What to do
    /// Drain the nodes and reboot them. Nodes that swapped addresses must go down together. `plan --full` lists all such nodes
    /// before the change, and so does the `previewed` event of `apply -o json`.
    pub NODE_NEEDS_REBOOT = "node-needs-reboot"
}

pub fn check(preview: &Preview) -> Option<Finding> {
    let names: Vec<_> = preview.to_reboot().collect();
    let message = format!("the changes take effect at the next boot of {}", count(names.len(), "node"));
    (!names.is_empty()).then(|| NODE_NEEDS_REBOOT.note(format!("{message}: {}", quoted_list(names))))
}
