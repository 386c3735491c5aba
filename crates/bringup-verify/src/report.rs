//! The results so far. Their JSON is a promise: fields are only ever added.

use std::collections::BTreeMap;

use bringup_model::{Finding, kinds, quoted_list};
use serde::Serialize;

use crate::pairing::Round;

/// Of several passes, the gravest counts.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Verdict {
    /// The run was interrupted first.
    #[default]
    Unfinished,
    Skipped,
    Passed,
    /// Something is wrong, and it can't be told whether this node is the cause.
    Unknown,
    Failed,
}

/// Bandwidths are in GB/s, and the lowest of all passes.
#[derive(Clone, Debug, Default, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct NodeResult {
    pub name: String,
    pub verdict: Verdict,
    pub reason: Option<String>,
    pub model: Option<String>,
    pub gpus: u64,
    /// Its rack or block.
    pub domain: Option<String>,
    pub bandwidth_within: Option<f64>,
    /// With its best partner.
    pub bandwidth_between: Option<f64>,
    pub transport: Option<String>,
}

#[derive(Clone, Debug, Serialize)]
pub struct PairResult {
    pub pass: usize,
    pub round: Round,
    pub nodes: [String; 2],
    pub bandwidth: Option<f64>,
    pub passed: bool,
}

/// The run over all good nodes that are alike.
#[derive(Clone, Debug, Serialize)]
pub struct GroupResult {
    pub pass: usize,
    pub nodes: usize,
    pub bandwidth: Option<f64>,
}

#[derive(Debug, Default)]
pub struct Report {
    /// Those that have begun.
    pub passes: usize,
    pub nodes: BTreeMap<String, NodeResult>,
    pub pairs: Vec<PairResult>,
    pub groups: Vec<GroupResult>,
    /// Each with the nodes of which its message is said, if any.
    entries: Vec<(Finding, Vec<String>)>,
}

pub(crate) fn rate(bandwidth: f64) -> String {
    format!("{} GB/s", bringup_model::figure(bandwidth))
}

pub(crate) fn keep_lowest(lowest: &mut Option<f64>, bandwidth: Option<f64>) {
    *lowest = lowest.iter().copied().chain(bandwidth).reduce(f64::min);
}

impl Report {
    pub(crate) fn node(&mut self, name: &str) -> &mut NodeResult {
        self.nodes
            .entry(name.to_owned())
            .or_insert_with(|| NodeResult { name: name.to_owned(), ..NodeResult::default() })
    }

    pub(crate) fn rate(&mut self, node: &str, verdict: Verdict, reason: Option<String>) {
        let node = self.node(node);
        if verdict > node.verdict {
            (node.verdict, node.reason) = (verdict, reason);
        }
    }

    /// The finding's message completes "the node …". An error fails the node.
    pub(crate) fn blame(&mut self, node: &str, finding: Finding) {
        if finding.is_error() {
            self.rate(node, Verdict::Failed, Some(finding.message.clone()));
        }
        self.say_of(Some(node), finding);
    }

    /// As [`Report::blame`], for a node that may be well.
    pub(crate) fn doubt(&mut self, node: &str, finding: Finding) {
        self.rate(node, Verdict::Unknown, Some(finding.message.clone()));
        self.say_of(Some(node), finding);
    }

    pub(crate) fn add(&mut self, finding: Finding) {
        self.say_of(None, finding);
    }

    fn say_of(&mut self, node: Option<&str>, finding: Finding) {
        let is_same =
            |(known, _): &(Finding, _)| (known.rule.name, &known.message) == (finding.rule.name, &finding.message);
        let position = self.entries.iter().position(is_same).unwrap_or(self.entries.len());
        self.entries.extend((position == self.entries.len()).then(|| (finding, Vec::new())));
        let nodes = &mut self.entries[position].1;
        nodes.extend(node.map(str::to_owned).filter(|node| !nodes.contains(node)));
    }

    /// Whether a node is past needing further tests.
    pub(crate) fn is_out(&self, node: &str) -> bool {
        self.nodes.get(node).is_some_and(|it| it.verdict > Verdict::Passed)
    }

    pub fn count(&self, verdict: Verdict) -> usize {
        self.nodes.values().filter(|node| node.verdict == verdict).count()
    }

    /// The gravest first, and one for all the nodes of which the same is said.
    pub fn findings(&self) -> Vec<Finding> {
        let whole = |(finding, nodes): &(Finding, Vec<String>)| {
            let Some((first, others)) = nodes.split_first() else { return finding.clone() };
            let message = format!("the node `{first}` {}", finding.message);
            let finding = Finding { message, ..finding.clone() }.about(kinds::NODE.named(None, first));
            if others.is_empty() {
                finding
            } else {
                finding.note(format!("this also applies to {}", quoted_list(others)))
            }
        };
        let mut all: Vec<_> = self.entries.iter().map(whole).collect();
        all.sort_by_key(|finding| finding.severity);
        all
    }
}
