use bringup_model::Finding;

use crate::report::rate;

bringup_model::rule! {
    /// A node's all-reduce is slower than that of similar nodes, or fails with every partner.
    ///
    /// ## Why it matters
    /// A collective runs at the pace of its slowest member, so this node slows every job that uses it. `verify` blames
    /// a node only after it has failed with two partners, one of them known to be healthy.
    ///
    /// ## What to do
    /// Cordon the node. If it is slow on its own, check NVLink. If it is slow with others, check its adapters, cables
    /// and switch ports.
    pub SLOW_NODE = "slow-node"
}

pub(crate) fn within(own: f64, usual: f64) -> Finding {
    SLOW_NODE
        .error(format!("reaches {} among its own GPUs, while similar nodes reach {}", rate(own), rate(usual)))
        .help("look at `nvidia-smi nvlink --status` and Fabric Manager's log there")
}

pub(crate) fn between(own: Option<f64>, usual: Option<f64>, floor: Option<f64>) -> Finding {
    let message = match (own, usual, floor) {
        (Some(own), _, Some(floor)) if own < floor => {
            format!("reaches {} with a good node, below the minimum of {}", rate(own), rate(floor))
        }
        (Some(own), Some(usual), _) => {
            format!("reaches {} with a good node, while similar nodes reach {}", rate(own), rate(usual))
        }
        _ => "fails its all-reduce with every partner, also with a good one".to_owned(),
    };
    SLOW_NODE.error(message).help("cordon it, and look at its adapters, cables and switch ports")
}

pub(crate) fn all_under(floor: f64) -> Finding {
    SLOW_NODE
        .error(format!("stays below the minimum of {} with every partner", rate(floor)))
        .help("no similar node does better, so look at what they share: the transport, the settings, the switches")
}

pub(crate) fn majority(usual: f64, best: f64) -> Finding {
    SLOW_NODE
        .warning(format!("most nodes reach {}, while some similar ones reach {}", rate(usual), rate(best)))
        .help("most nodes may have the same fault; set `--min-bandwidth` to fail every node that is too slow")
}
