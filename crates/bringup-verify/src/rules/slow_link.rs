use bringup_model::Finding;

use crate::pairing::DomainFault;

bringup_model::rule! {
    /// The network between nodes is slow or down, and no single node is the cause.
    ///
    /// ## Why it matters
    /// Replacing nodes won't help. Where nodes have rack or block labels, pairs are first formed within each rack and
    /// then between racks, which tells a switch or its uplinks from a node.
    ///
    /// ## What to do
    /// Look at the error counters and the link rates of the switch that is named, or of those between the two nodes.
    pub SLOW_LINK = "slow-link"
}

pub(crate) fn of_domain(label: &str, fault: DomainFault) -> Finding {
    match fault {
        DomainFault::Uplink => SLOW_LINK
            .error(format!("the nodes with `{label}` work with each other, and not with any others"))
            .help("look at the uplinks of their switch"),
        DomainFault::Switch => SLOW_LINK
            .error(format!("no node with `{label}` works with any partner, though other nodes do"))
            .help("look at their switch first, and only then at the nodes"),
        DomainFault::Unclear => SLOW_LINK
            .error(format!(
                "the nodes with `{label}` don't work with others, and the tests can't tell which side is at fault"
            ))
            .help("look at the links between the switches"),
    }
}

pub(crate) fn of_path([first, second]: [&str; 2]) -> Finding {
    SLOW_LINK
        .warning(format!("`{first}` and `{second}` were slow or failed together, though each works with another node"))
        .help("run it again; if the same pair fails, look at the route between them")
}
