use std::collections::BTreeMap;

use bringup_knowledge::Knowledge;
use bringup_model::{Finding, Json, Version};

use crate::fleet::Node;

bringup_model::rule! {
    /// A node offers fewer GPUs or RDMA devices than similar nodes, or runs another driver or kernel.
    ///
    /// ## Why it matters
    /// A device that has dropped off the bus is simply not counted, and a job over mixed drivers may hang. Nodes are
    /// alike if they have the same instance type, machine model and GPU model.
    ///
    /// ## What to do
    /// Repair or upgrade the node. If the nodes are meant to differ, verify each group separately with `-l`, or add a
    /// label that tells them apart to `verify.likeLabels` under `knowledge`.
    pub NODE_DIFFERS = "node-differs"
}

pub(crate) struct Usual<'a> {
    knowledge: &'a Knowledge,
    /// The most that any node offers.
    offers: BTreeMap<&'a str, u64>,
    /// The commonest, and of those the newest.
    versions: [Option<&'a str>; 2],
}

fn versions<'a>(node: &Node<'a>, knowledge: &Knowledge) -> [Option<&'a str>; 2] {
    [knowledge.node_fact("driver", node.object), node.object.text("status.nodeInfo.kernelVersion")]
}

impl<'a> Usual<'a> {
    pub(crate) fn of(alike: &[&Node<'a>], knowledge: &'a Knowledge) -> Self {
        let mut offers = BTreeMap::new();
        // Each node may be sliced in a way of its own.
        let unsliced = alike.iter().filter(|node| node.gpus.len() == 1).filter_map(|node| node.whole_gpus(knowledge));
        for (name, count) in alike.iter().flat_map(|node| node.rdma.clone()).chain(unsliced) {
            offers.entry(name).and_modify(|most| *most = count.max(*most)).or_insert(count);
        }
        let commonest = |which: usize| {
            let mut counts: BTreeMap<&str, usize> = BTreeMap::new();
            alike
                .iter()
                .filter_map(|it| versions(it, knowledge)[which])
                .for_each(|it| *counts.entry(it).or_default() += 1);
            counts.into_iter().max_by_key(|(version, count)| (*count, Version::parse(version))).map(|it| it.0)
        };
        Self { knowledge, offers, versions: [commonest(0), commonest(1)] }
    }

    pub(crate) fn compare(&self, node: &Node) -> Vec<Finding> {
        let is_sliced = node.claimable_gpus > 0 || node.gpus.keys().any(|name| !self.knowledge.is_whole_gpu(name));
        let comparable = self.offers.iter().filter(|(name, _)| !(is_sliced && self.knowledge.is_whole_gpu(name)));
        let shortfalls = comparable.filter_map(|(name, most)| {
            let own = node.gpus.get(name).or(node.rdma.get(name)).copied().unwrap_or_default();
            (own < *most).then(|| format!("offers {own} `{name}`, where similar nodes offer {most}"))
        });
        let both = versions(node, self.knowledge).into_iter().zip(self.versions);
        let others = ["driver", "kernel"].into_iter().zip(both).filter_map(|(what, (own, usual))| {
            let (own, usual) = own.zip(usual).filter(|(own, usual)| own != usual)?;
            Some(format!("runs the {what} {own}, where similar nodes run {usual}"))
        });
        shortfalls.chain(others).map(|message| NODE_DIFFERS.error(message)).collect()
    }
}
