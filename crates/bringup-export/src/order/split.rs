//! Deals the steps into as few parts as it can. A component is split only where it waits for itself.

use std::collections::{BTreeMap, BTreeSet};

use bringup_plan::StepId;

use super::constraints::{Constraint, Constraints, strong_components};

struct Splitter<'a> {
    constraints: &'a Constraints<'a>,
    /// By step.
    incoming: Vec<Vec<Constraint>>,
    is_dealt: Vec<bool>,
    /// By track, the groups that are left, in order.
    left: BTreeMap<Option<usize>, Vec<Vec<StepId>>>,
}

/// Each part comes after those that it waits for. Of tracks that wait for each other, the one of the least `cost` is split.
pub(super) fn split<K: Ord>(constraints: &Constraints, cost: impl Fn(Option<usize>) -> K) -> Vec<Vec<StepId>> {
    let size = constraints.phases.len();
    let mut dealer =
        Splitter { constraints, incoming: vec![Vec::new(); size], is_dealt: vec![false; size], left: BTreeMap::new() };
    constraints.all.iter().for_each(|it| dealer.incoming[it.to.0].push(*it));
    for group in constraints.groups() {
        dealer.left.entry(constraints.tracks[group[0].0]).or_default().push(group);
    }
    let mut parts = Vec::new();
    while let Some(part) = dealer.next(&cost) {
        part.iter().for_each(|step| dealer.is_dealt[step.0] = true);
        dealer.left.retain(|_, groups| {
            groups.retain(|group| !part.contains(&group[0]));
            !groups.is_empty()
        });
        parts.push(part.into_iter().collect());
    }
    parts
}

impl Splitter<'_> {
    fn next<K: Ord>(&self, cost: impl Fn(Option<usize>) -> K) -> Option<BTreeSet<StepId>> {
        let tracks: Vec<Option<usize>> = self.left.keys().copied().collect();
        let position = |step: StepId| tracks.binary_search(&self.constraints.tracks[step.0]).ok();
        let open = || self.constraints.all.iter().filter(|it| !self.is_dealt[it.from.0]);
        let knots = strong_components(tracks.len(), open().filter_map(|it| position(it.from).zip(position(it.to))));
        let knot: Vec<Option<usize>> = knots.first()?.iter().map(|position| tracks[*position]).collect();

        let mut choices = Vec::new();
        for track in &knot {
            // Taking out what is applied early leaves a chart whole, so that is tried first.
            for takes_objects in [knot.len() == 1, true] {
                let part = self.ready(*track, takes_objects);
                let frees = |it: &Constraint| {
                    let later = self.constraints.tracks[it.to.0];
                    part.contains(&it.from)
                        && !it.may_share
                        && knot.contains(&later)
                        && (takes_objects || later != *track)
                };
                let is_useless = !open().any(frees);
                choices.extend((!part.is_empty()).then(|| ((is_useless, takes_objects, cost(*track)), part)));
            }
        }
        choices.into_iter().min_by(|(one, _), (other, _)| one.cmp(other)).map(|(_, part)| part)
    }

    /// The most that a part of this track could hold now.
    fn ready(&self, track: Option<usize>, takes_objects: bool) -> BTreeSet<StepId> {
        let mut part = BTreeSet::new();
        for group in &self.left[&track] {
            let is_met = |it: &Constraint| {
                self.is_dealt[it.from.0] || it.may_share && (part.contains(&it.from) || group.contains(&it.from))
            };
            let fits = |step: &StepId| {
                (takes_objects || self.constraints.phases[step.0].is_early())
                    && self.incoming[step.0].iter().all(is_met)
            };
            if group.iter().all(fits) {
                part.extend(group);
            }
        }
        part
    }
}
