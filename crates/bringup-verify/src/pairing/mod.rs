//! Which pairs to measure, and whom their results blame. A pair is as slow as its slower node, or as the way between them.

#[cfg(test)]
mod tests;
mod view;

use std::collections::{BTreeMap, BTreeSet};

use serde::Serialize;

use view::View;
pub(crate) use view::{DomainFault, Judgement, Standing};

type Pair = [usize; 2];

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Round {
    /// Every node, with a neighbour.
    First,
    /// Each suspect, with a good node.
    Second,
    /// Each rack or block, with another.
    Across,
}

#[derive(Clone, Copy, Debug)]
pub(crate) struct Measured {
    /// The first is the one for whose sake it was run.
    pub(crate) pair: Pair,
    pub(crate) round: Round,
    /// None if the test failed.
    pub(crate) bandwidth: Option<f64>,
}

pub(crate) struct Pairing {
    /// By node, its rack or block, which is numbered by its first node.
    domains: Vec<usize>,
    /// The nodes that haven't been withdrawn.
    nodes: BTreeSet<usize>,
    results: Vec<Measured>,
    /// By node, its partners with their results.
    met: Vec<Vec<(usize, Measured)>>,
    least_share: f64,
    floor: f64,
}

/// Of two in the middle, the higher.
pub(crate) fn median(figures: impl Iterator<Item = f64>) -> Option<f64> {
    quantile(figures, 50)
}

fn quantile(figures: impl Iterator<Item = f64>, percent: usize) -> Option<f64> {
    let mut all: Vec<_> = figures.collect();
    all.sort_by(f64::total_cmp);
    all.get(all.len() * percent / 100).copied()
}

impl Pairing {
    pub(crate) fn new<Label: Ord>(labels: &[Label], least_share: f64, floor: f64) -> Self {
        let mut firsts = BTreeMap::new();
        let domains = labels.iter().enumerate().map(|(node, label)| *firsts.entry(label).or_insert(node)).collect();
        let (nodes, met) = ((0..labels.len()).collect(), vec![Vec::new(); labels.len()]);
        Self { domains, nodes, results: Vec::new(), met, least_share, floor }
    }

    pub(crate) fn record(&mut self, round: Round, pair: Pair, bandwidth: Option<f64>) {
        let result = Measured { pair, round, bandwidth };
        self.results.push(result);
        self.met[pair[0]].push((pair[1], result));
        self.met[pair[1]].push((pair[0], result));
    }

    pub(crate) fn withdraw(&mut self, node: usize) {
        self.nodes.remove(&node);
    }

    pub(crate) fn best(&self, node: usize) -> Option<f64> {
        self.met[node].iter().filter_map(|(_, result)| result.bandwidth).reduce(f64::max)
    }

    fn bests(&self) -> impl Iterator<Item = f64> {
        self.nodes.iter().filter_map(|node| self.best(*node))
    }

    pub(crate) fn median(&self) -> Option<f64> {
        median(self.bests())
    }

    fn view(&self, reference: Option<f64>) -> View<'_> {
        View::new(self, (reference.unwrap_or_default() * self.least_share).max(self.floor))
    }

    pub(crate) fn judge(&self) -> Judgement {
        let far_ahead = quantile(self.bests(), 90).filter(|top| Some(top * self.least_share) > self.median());
        Judgement { far_ahead, ..self.view(self.median()).judge() }
    }

    /// Each with whether it is up to the mark.
    pub(crate) fn results(&self) -> impl Iterator<Item = (Measured, bool)> {
        let view = self.view(self.median());
        self.results.iter().map(move |result| (*result, view.passes(result)))
    }

    /// The pairs to run at once. No node is in two of them.
    pub(crate) fn next(&self) -> Option<(Round, Vec<Pair>)> {
        // One slow node drags its partner down, so until the second round the median may itself be slow.
        let view = self.view(quantile(self.bests(), 90));
        let waves: [(Round, &dyn Fn() -> Vec<Pair>); 6] = [
            (Round::First, &|| self.neighbours()),
            (Round::First, &|| self.with_partners(self.unmeasured(), |_| true)),
            (Round::First, &|| {
                self.with_partners(self.nodes.iter().copied().filter(|_| self.nodes.len() == 3), |_| true)
            }),
            (Round::Second, &|| self.with_partners(self.suspects(&view, 0), |it| view.is_good(it))),
            (Round::Across, &|| self.across(&view)),
            // The partner of its second round may have turned out to be behind a bad switch.
            (Round::Second, &|| {
                let open = self.suspects(&view, 1).filter(|node| !view.is_bad(*node) && !view.is_cut_off(*node));
                self.with_partners(open, |it| view.is_good(it) && view.is_linked(it))
            }),
        ];
        waves.into_iter().map(|(round, wave)| (round, wave())).find(|(_, pairs)| !pairs.is_empty())
    }

    fn unmeasured(&self) -> impl Iterator<Item = usize> {
        self.nodes.iter().copied().filter(|node| self.met[*node].is_empty())
    }

    fn tries(&self, node: usize, round: Round) -> usize {
        self.met[node].iter().filter(|(_, result)| result.round == round && result.pair[0] == node).count()
    }

    fn suspects<'a>(&'a self, view: &'a View, tries: usize) -> impl Iterator<Item = usize> {
        self.nodes.iter().copied().filter(move |node| !view.is_good(*node) && self.tries(*node, Round::Second) == tries)
    }

    fn has_met(&self, node: usize, other: usize) -> bool {
        node == other || self.met[node].iter().any(|(partner, _)| *partner == other)
    }

    fn members(&self) -> BTreeMap<usize, Vec<usize>> {
        let mut members: BTreeMap<usize, Vec<usize>> = BTreeMap::new();
        self.nodes.iter().for_each(|node| members.entry(self.domains[*node]).or_default().push(*node));
        members
    }

    fn neighbours(&self) -> Vec<Pair> {
        let (lone, mut groups): (Vec<_>, Vec<_>) = self.members().into_values().partition(|it| it.len() == 1);
        groups.push(lone.concat());
        groups.iter_mut().for_each(|group| group.retain(|node| self.met[*node].is_empty()));
        groups.iter().flat_map(|group| group.as_chunks().0).copied().collect()
    }

    /// Gives each the fastest partner that it hasn't met, and one from another rack only if its own has none.
    fn with_partners(&self, seekers: impl Iterator<Item = usize>, is_fit: impl Fn(usize) -> bool) -> Vec<Pair> {
        let mut pool: Vec<_> = self.nodes.iter().copied().filter(|node| is_fit(*node)).collect();
        pool.sort_by(|a, b| self.best(*b).unwrap_or_default().total_cmp(&self.best(*a).unwrap_or_default()));
        let (mut is_taken, mut pairs) = (vec![false; self.met.len()], Vec::new());
        for node in seekers {
            let open = || pool.iter().copied().filter(|other| !self.has_met(node, *other));
            let is_near = |other: usize| self.domains[other] == self.domains[node];
            let has_near = open().any(is_near);
            let partner = open().find(|other| !is_taken[*other] && is_near(*other) == has_near);
            if let Some(partner) = partner.filter(|_| !is_taken[node]) {
                (is_taken[node], is_taken[partner]) = (true, true);
                pairs.push([node, partner]);
            }
        }
        pairs
    }

    /// One pair for each rack that hasn't shown yet whether it reaches the others.
    fn across(&self, view: &View) -> Vec<Pair> {
        const MOST_TRIES: usize = 3;
        let good: Vec<_> = self.nodes.iter().copied().filter(|node| view.is_good(*node)).collect();
        let (mut is_taken, mut served, mut pairs) = (vec![false; self.met.len()], BTreeSet::new(), Vec::new());
        for (domain, members) in self.members() {
            let tries: usize = members.iter().map(|node| self.tries(*node, Round::Across)).sum();
            let own = members.iter().copied().filter(|node| view.is_good(*node) && !is_taken[*node]);
            let is_open = !view.is_linked(domain) && !view.is_cut_off(domain) && !served.contains(&domain);
            let Some(node) = own.min_by_key(|node| self.met[*node].len()).filter(|_| is_open && tries < MOST_TRIES)
            else {
                continue;
            };
            let reached: BTreeSet<_> =
                members.iter().flat_map(|it| &self.met[*it]).map(|(it, _)| self.domains[*it]).collect();
            let rank = |other: &usize| {
                // At first two untried racks can vouch for each other. After a failure only a proven one tells anything.
                let is_wanted = view.is_linked(*other) == (reached.len() > 1);
                (!is_wanted, reached.contains(&self.domains[*other]), served.contains(&self.domains[*other]))
            };
            let is_free =
                |other: &usize| self.domains[*other] != domain && !is_taken[*other] && !self.has_met(node, *other);
            if let Some(partner) = good.iter().copied().filter(is_free).min_by_key(rank) {
                (is_taken[node], is_taken[partner]) = (true, true);
                served.extend([domain, self.domains[partner]]);
                pairs.push([node, partner]);
            }
        }
        pairs
    }
}
