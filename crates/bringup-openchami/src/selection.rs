//! Which configuration boot-service gives each node.

use std::cmp::Reverse;
use std::collections::HashMap;

use crate::records::{BootConfiguration, BootNodeSpec, Records};

pub(crate) const POINTS_FOR_MAC: u32 = 100;

#[derive(PartialEq, Eq, Hash)]
enum Selector<'a> {
    /// Compared as text, in lower case.
    Mac(String),
    Nid(i32),
    Host(&'a str),
    Group(&'a str),
    Nothing,
}

impl Selector<'_> {
    fn points(&self) -> u32 {
        match self {
            Self::Mac(_) => POINTS_FOR_MAC,
            Self::Nid(_) => 75,
            Self::Host(_) => 50,
            Self::Group(_) => 25,
            Self::Nothing => 1,
        }
    }
}

pub(crate) struct Selection<'a> {
    configurations: &'a [BootConfiguration],
    /// The positions of the configurations that have each selector.
    selecting: HashMap<Selector<'a>, Vec<usize>>,
    nodes: HashMap<&'a str, &'a BootNodeSpec>,
}

impl<'a> Selection<'a> {
    pub(crate) fn of(records: &'a Records) -> Self {
        let mut selecting: HashMap<_, Vec<_>> = HashMap::new();
        for (position, BootConfiguration { spec, .. }) in records.boot_configurations.iter().enumerate() {
            let mut selectors: Vec<_> = spec.macs.iter().map(|mac| Selector::Mac(mac.to_ascii_lowercase())).collect();
            selectors.extend(spec.nids.iter().copied().map(Selector::Nid));
            selectors.extend(spec.hosts.iter().map(|host| Selector::Host(host)));
            selectors.extend(spec.groups.iter().map(|group| Selector::Group(group)));
            selectors.extend(selectors.is_empty().then_some(Selector::Nothing));
            selectors.into_iter().for_each(|selector| selecting.entry(selector).or_default().push(position));
        }
        let nodes = records.boot_nodes.iter().rev().map(|node| (node.spec.xname.as_str(), &node.spec)).collect();
        Self { configurations: &records.boot_configurations, selecting, nodes }
    }

    /// With its points.
    pub(crate) fn winner(&self, xname: &str) -> Option<(u32, &'a BootConfiguration)> {
        let node = self.nodes.get(xname)?;
        let hosts = [&*node.xname, &node.hostname].map(Selector::Host);
        let others = [Selector::Mac(node.boot_mac.to_ascii_lowercase()), Selector::Nid(node.nid), Selector::Nothing];
        let mut points = vec![0; self.configurations.len()];
        for selector in hosts.into_iter().chain(others).chain(node.groups.iter().map(|it| Selector::Group(it))) {
            self.selecting.get(&selector).into_iter().flatten().for_each(|at| points[*at] += selector.points());
        }
        let candidates = points.into_iter().zip(self.configurations).filter(|(points, _)| *points > 0);
        candidates.min_by_key(|(points, it)| (Reverse((*points, it.spec.priority)), &it.name))
    }
}
