//! What the results prove, given the bandwidth that a pair has to reach.

use std::collections::{BTreeMap, BTreeSet};

use super::{Measured, Pair, Pairing};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Standing {
    /// It has passed with some partner. Its rack may not reach the others, though.
    Good {
        is_cut_off: bool,
    },
    /// It has failed twice, and once where nothing else can be the cause.
    Bad,
    /// It fails, like all of its rack.
    BehindSwitch,
    Unclear,
    Alone,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum DomainFault {
    /// Its nodes reach each other, and no others.
    Uplink,
    /// Its nodes reach none at all.
    Switch,
    /// It doesn't reach another, of which no more is known.
    Unclear,
}

#[derive(Debug, Default)]
pub(crate) struct Judgement {
    pub(crate) nodes: Vec<(usize, Standing)>,
    /// Each by its first node.
    pub(crate) domains: Vec<(usize, DomainFault)>,
    /// Pairs that have failed though nothing is wrong with their nodes or their racks.
    pub(crate) paths: Vec<Pair>,
    /// The bandwidth of the fastest nodes, if the median is slow beside it.
    pub(crate) far_ahead: Option<f64>,
}

/// Where a method takes a node and speaks of a rack, it means the node's.
pub(super) struct View<'a> {
    pairing: &'a Pairing,
    bar: f64,
    good: BTreeSet<usize>,
    /// The racks that have passed with another.
    linked: BTreeSet<usize>,
    /// The racks that never have, and have failed twice, once with a good node of one that has.
    cut_off: BTreeSet<usize>,
}

impl<'a> View<'a> {
    pub(super) fn new(pairing: &'a Pairing, bar: f64) -> Self {
        let mut view = Self { pairing, bar, good: BTreeSet::new(), linked: BTreeSet::new(), cut_off: BTreeSet::new() };
        let passed: Vec<_> = pairing.results.iter().filter(|it| view.passes(it)).map(|it| it.pair).collect();
        view.good = passed.iter().flatten().copied().collect();
        view.linked =
            passed.iter().filter(|pair| view.crosses(**pair)).flatten().map(|it| pairing.domains[*it]).collect();
        let mut failures: BTreeMap<usize, (usize, bool)> = BTreeMap::new();
        for [a, b] in pairing.results.iter().map(|it| it.pair).filter(|pair| view.crosses(*pair)) {
            for (own, other) in [(a, b), (b, a)].into_iter().filter(|(own, _)| !view.is_linked(*own)) {
                let (number, is_telling) = failures.entry(pairing.domains[own]).or_default();
                *number += usize::from(view.is_good(other));
                *is_telling |= view.is_good(other) && view.is_linked(other);
            }
        }
        view.cut_off = failures
            .into_iter()
            .filter(|(_, (number, is_telling))| *number > 1 && *is_telling)
            .map(|it| it.0)
            .collect();
        view
    }

    pub(super) fn passes(&self, result: &Measured) -> bool {
        result.bandwidth >= Some(self.bar)
    }

    fn crosses(&self, [a, b]: Pair) -> bool {
        self.pairing.domains[a] != self.pairing.domains[b]
    }

    pub(super) fn is_good(&self, node: usize) -> bool {
        self.good.contains(&node)
    }

    pub(super) fn is_linked(&self, node: usize) -> bool {
        self.linked.contains(&self.pairing.domains[node])
    }

    pub(super) fn is_cut_off(&self, node: usize) -> bool {
        self.cut_off.contains(&self.pairing.domains[node])
    }

    fn has_sound_way(&self, pair: Pair) -> bool {
        !self.crosses(pair) || pair.iter().all(|node| self.is_linked(*node))
    }

    pub(super) fn is_bad(&self, node: usize) -> bool {
        let met = &self.pairing.met[node];
        !self.is_good(node)
            && met.len() > 1
            && met.iter().any(|(partner, result)| self.is_good(*partner) && self.has_sound_way(result.pair))
    }

    pub(super) fn judge(&self) -> Judgement {
        let Pairing { nodes, domains, results, met, .. } = self.pairing;
        let failed = results.iter().filter(|it| !self.passes(it)).map(|it| it.pair);
        let (paths, crossings): (Vec<_>, Vec<_>) =
            failed.filter(|pair| pair.iter().all(|it| self.is_good(*it))).partition(|pair| self.has_sound_way(*pair));
        let mut faults = BTreeMap::new();
        for pair in crossings.iter().filter(|pair| !pair.iter().any(|node| self.is_cut_off(*node))) {
            faults
                .extend(pair.iter().filter(|it| !self.is_linked(**it)).map(|it| (domains[*it], DomainFault::Unclear)));
        }
        for domain in &self.cut_off {
            let works = self.good.iter().any(|node| domains[*node] == *domain);
            faults.insert(*domain, if works { DomainFault::Uplink } else { DomainFault::Switch });
        }
        let standing = |node: usize| match node {
            _ if met[node].is_empty() => Standing::Alone,
            _ if self.is_good(node) => Standing::Good { is_cut_off: faults.contains_key(&domains[node]) },
            _ if self.is_bad(node) => Standing::Bad,
            _ if self.is_cut_off(node) => Standing::BehindSwitch,
            _ => Standing::Unclear,
        };
        let nodes = nodes.iter().map(|node| (*node, standing(*node))).collect();
        Judgement { nodes, domains: faults.into_iter().collect(), paths, far_ahead: None }
    }
}
