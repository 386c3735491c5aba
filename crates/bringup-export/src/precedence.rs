//! A strict partial order over numbered things.

use std::collections::BTreeSet;

#[derive(Clone, Debug, Default)]
pub(crate) struct Precedence {
    /// For each, all that come before it.
    earlier: Vec<BTreeSet<usize>>,
}

impl Precedence {
    pub(crate) fn new(size: usize) -> Self {
        Self { earlier: vec![BTreeSet::new(); size] }
    }

    pub(crate) fn is_before(&self, first: usize, second: usize) -> bool {
        self.earlier[second].contains(&first)
    }

    /// Does nothing, and says so, where that would close a cycle.
    pub(crate) fn put_before(&mut self, first: usize, second: usize) -> bool {
        if first == second || self.is_before(second, first) {
            return false;
        }
        if !self.is_before(first, second) {
            let gained: Vec<usize> = self.earlier[first].iter().copied().chain([first]).collect();
            for (index, earlier) in self.earlier.iter_mut().enumerate() {
                if index == second || earlier.contains(&second) {
                    earlier.extend(&gained);
                }
            }
        }
        true
    }

    /// The order among these alone, numbered by their positions.
    pub(crate) fn among(&self, kept: &[usize]) -> Self {
        let earlier = |later: &usize| (0..kept.len()).filter(|it| self.is_before(kept[*it], *later)).collect();
        Self { earlier: kept.iter().map(earlier).collect() }
    }

    /// Those before it that imply all the others.
    pub(crate) fn direct_predecessors(&self, later: usize) -> Vec<usize> {
        let all = || self.earlier[later].iter().copied();
        all().filter(|one| !all().any(|other| self.is_before(*one, other))).collect()
    }

    /// For each, the length of the longest chain before it.
    pub(crate) fn levels(&self) -> Vec<usize> {
        let mut in_order: Vec<usize> = (0..self.earlier.len()).collect();
        in_order.sort_by_key(|index| self.earlier[*index].len());
        let mut levels = vec![0; in_order.len()];
        for index in in_order {
            levels[index] = self.earlier[index].iter().map(|earlier| levels[*earlier] + 1).max().unwrap_or_default();
        }
        levels
    }
}
