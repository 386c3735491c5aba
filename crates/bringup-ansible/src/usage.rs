//! Every write and read of each name, and which write each read gets.

use std::collections::{BTreeMap, BTreeSet};
use std::rc::Rc;

use bringup_model::Span;
use rustc_hash::FxHashMap;

use crate::inventory::Inventory;
use crate::jinja::Site;
use crate::value::Name;
use crate::variables::{Definition, Layer, is_secret_name};

#[derive(Clone, Debug, Default)]
pub struct Usage {
    /// From the weakest layer to the strongest.
    pub writes: Vec<VariableWrite>,
    /// In the order of execution.
    pub reads: Vec<VariableRead>,
}

#[derive(Clone, Debug)]
pub struct VariableWrite {
    pub span: Span,
    pub layer: Layer,
    /// The value as written, unless it is secret or only a run gives it.
    pub value: Option<Span>,
    pub is_secret: bool,
}

#[derive(Clone, Debug)]
pub struct VariableRead {
    pub span: Span,
    /// Empty if the read never happens with these inputs.
    pub outcomes: Vec<Resolution>,
}

#[derive(Clone, Debug)]
pub struct Resolution {
    /// An index of [`Usage::writes`], or `None` where nothing defines the name.
    pub winner: Option<usize>,
    pub hosts: Vec<String>,
}

type Winner = Option<(Layer, u64)>;

struct Recorded {
    name: Name,
    site: Site,
    outcomes: Vec<(Winner, BTreeSet<usize>)>,
}

#[derive(Default)]
pub(crate) struct Reads {
    all: Vec<Recorded>,
    by_site: FxHashMap<(u64, usize, Name), usize>,
}

impl Reads {
    pub(crate) fn note(&mut self, name: &Name, site: &Site) -> usize {
        *self.by_site.entry((site.template.id, site.range.start, Rc::clone(name))).or_insert_with(|| {
            self.all.push(Recorded { name: Rc::clone(name), site: site.clone(), outcomes: Vec::new() });
            self.all.len() - 1
        })
    }

    pub(crate) fn note_outcome(&mut self, read: usize, host: usize, winner: Option<&Definition>) {
        let (outcomes, winner) = (&mut self.all[read].outcomes, winner.map(|it| (it.layer, it.place)));
        match outcomes.iter_mut().find(|(known, _)| *known == winner) {
            Some((_, hosts)) => hosts.extend([host]),
            None => outcomes.push((winner, BTreeSet::from([host]))),
        }
    }

    /// Whether this read finds a definition at some other time.
    pub(crate) fn has_winner(&self, name: &Name, site: &Site) -> bool {
        let read = self.by_site.get(&(site.template.id, site.range.start, Rc::clone(name)));
        read.is_some_and(|at| self.all[*at].outcomes.iter().any(|(winner, _)| winner.is_some()))
    }

    pub(crate) fn sites(&self) -> impl Iterator<Item = (&Name, &Site)> {
        self.all.iter().map(|read| (&read.name, &read.site))
    }

    pub(crate) fn names(&self) -> BTreeSet<Name> {
        self.all.iter().map(|read| Rc::clone(&read.name)).collect()
    }

    pub(crate) fn into_usage(self, definitions: &[Rc<Definition>], inventory: &Inventory) -> BTreeMap<String, Usage> {
        let (mut usages, mut indices) = (BTreeMap::<String, Usage>::new(), FxHashMap::default());
        let mut definitions = definitions.to_vec();
        definitions.sort_by_key(|definition| definition.layer);
        for definition in definitions {
            indices.entry((definition.layer, definition.place)).or_insert_with(|| {
                let holds_secret = |value: &Span| {
                    let keys = value.text().split_inclusive([':', '=']).filter(|part| part.ends_with([':', '=']));
                    value.text().contains("$ANSIBLE_VAULT")
                        || value.text().contains('@')
                        || keys.into_iter().any(is_secret_name)
                };
                let is_secret =
                    definition.written.as_ref().is_some_and(|it| is_secret_name(&definition.name) || holds_secret(it));
                let value = definition.written.clone().filter(|_| !is_secret);
                let writes = &mut usages.entry(definition.name.to_string()).or_default().writes;
                writes.push(VariableWrite { span: definition.key.clone(), layer: definition.layer, value, is_secret });
                writes.len() - 1
            });
        }
        for read in self.all {
            let outcomes = read.outcomes.iter().map(|(winner, walked)| Resolution {
                winner: winner.and_then(|winner| indices.get(&winner).copied()),
                hosts: inventory
                    .hosts
                    .iter()
                    .filter(|it| walked.contains(&it.stand_in))
                    .map(|it| it.name.to_string())
                    .collect(),
            });
            let reads = &mut usages.entry(read.name.to_string()).or_default().reads;
            reads.push(VariableRead { span: read.site.span(), outcomes: outcomes.collect() });
        }
        usages
    }
}
