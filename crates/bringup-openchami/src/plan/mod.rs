//! From a fleet and what the services hold to what they should hold, and the requests that lead there.

mod boot;
mod changes;
mod identity;
mod inventory;
mod named;
#[cfg(test)]
mod tests;
mod writes;

use std::collections::{BTreeMap, BTreeSet};

use bringup_model::preview::Preview;

pub(crate) use self::writes::{Method, Write};
use crate::mac::Mac;
use crate::mapping::Row;
use crate::records::{MARK, Records, TAG_ONLY_MARK, bmc_of, node_of};
use crate::{Fleet, rules};

#[derive(Clone, Debug)]
pub struct Intent {
    /// The name with which records are marked.
    pub owner: String,
    /// Whether others' records of the fleet's nodes and groups are taken over.
    pub adopts: bool,
    /// Whether the nodes that the fleet no longer has are removed.
    pub prunes: bool,
    /// Whether there is a metadata-service.
    pub has_metadata: bool,
}

impl Intent {
    fn mark(&self) -> String {
        format!("{MARK}{}", self.owner)
    }

    /// Whether bringup wrote the hardware record that has this description.
    fn has_tagged(&self, description: &str) -> bool {
        [MARK, TAG_ONLY_MARK].iter().any(|mark| description.strip_prefix(mark) == Some(&self.owner))
    }
}

pub(crate) struct Plan {
    /// Those of the fleet's rows.
    pub(crate) xnames: Vec<String>,
    pub(crate) wanted: Records,
    pub(crate) preview: Preview,
    /// The writes of one phase can go together. A run may end between any two writes, and a new plan then goes on from there.
    pub(crate) phases: Vec<Vec<Write>>,
}

/// Who is who, for the steps that draft the records.
struct Roster<'a> {
    fleet: &'a Fleet,
    intent: &'a Intent,
    observed: &'a Records,
    /// Each row with its xname.
    rows: Vec<(&'a Row, &'a String)>,
    /// The xnames of the nodes that have something of this owner's, and no row.
    leaving: BTreeSet<String>,
    /// The listed and the leaving nodes, and their BMCs.
    concerned: BTreeSet<String>,
}

impl Plan {
    pub(crate) fn new(fleet: &Fleet, intent: &Intent, observed: &Records) -> Self {
        let (xnames, mut findings) = identity::xnames(fleet, intent, observed);
        let roster = Roster::new(fleet, intent, observed, &xnames);
        let mut wanted = observed.clone();
        findings.extend(inventory::draft(&roster, &mut wanted));
        findings.extend(boot::draft(&roster, &mut wanted));
        if findings.is_empty() {
            findings.extend(rules::boot_configuration_loses::check(fleet, &xnames, &wanted));
            findings.extend(rules::node_has_leftovers::check(fleet, &xnames, &wanted));
        }
        let phases = writes::between(observed, &wanted, &intent.mark());
        let (changes, unchanged) = changes::between(&roster, &wanted);
        let (writes, findings) = (phases.iter().map(Vec::len).sum(), rules::cut_short(findings));
        Self { xnames, wanted, preview: Preview { is_live: true, changes, unchanged, writes, findings }, phases }
    }
}

impl<'a> Roster<'a> {
    fn new(fleet: &'a Fleet, intent: &'a Intent, observed: &'a Records, xnames: &'a [String]) -> Self {
        let with_bmc = |xname: &String| [Some(xname.clone()), bmc_of(xname).map(str::to_owned)];
        let mut concerned: BTreeSet<_> = xnames.iter().flat_map(with_bmc).flatten().collect();
        let (mark, owner) = (intent.mark(), Some(&intent.owner));
        let tagged = observed.hardware.iter().filter(|(_, it)| intent.has_tagged(&it.description)).map(|it| it.0);
        let connected = observed.interfaces.values().filter(|it| it.description == mark).map(|it| &it.component);
        let named = observed.instances.iter().filter(|it| it.owner.as_ref() == owner).map(|it| &it.name);
        let is_adopted = |name: &String| intent.adopts && fleet.servers().any(|server| server.group == *name);
        let booting = (observed.boot_configurations.iter())
            .filter(|it| it.owner.as_ref() == owner || is_adopted(&it.name))
            .flat_map(|it| &it.spec.macs)
            .filter_map(|mac| Some(&observed.interfaces.get(&Mac::parse(mac)?)?.component));
        let unlisted = tagged.chain(connected).chain(named).chain(booting).filter(|it| !concerned.contains(*it));
        let leaving: BTreeSet<_> =
            unlisted.filter(|it| intent.prunes && !it.is_empty()).map(|it| node_of(it)).collect();
        concerned.extend(leaving.iter().flat_map(with_bmc).flatten());
        Self { fleet, intent, observed, rows: fleet.rows.iter().zip(xnames).collect(), leaving, concerned }
    }

    /// The leaving nodes that this owner made, and that go altogether.
    fn removed(&self) -> impl Iterator<Item = &String> {
        let mark = self.intent.mark();
        self.leaving.iter().filter(move |it| self.observed.hardware.get(*it).is_some_and(|it| it.description == mark))
    }

    /// The labels of the groups that have nodes, with these.
    fn groups(&self) -> BTreeMap<&'a String, Vec<(&'a Row, &'a String)>> {
        let mut groups = BTreeMap::<_, Vec<_>>::new();
        self.rows.iter().for_each(|(row, xname)| groups.entry(&row.server.group).or_default().push((*row, *xname)));
        groups
    }
}
