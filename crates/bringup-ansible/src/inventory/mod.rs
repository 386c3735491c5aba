//! Hosts, groups and their variables.

mod ini;
mod pattern;
mod sources;

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};
use std::rc::Rc;

use rustc_hash::FxHashMap;

use crate::files::Files;
use crate::value::{Name, Value, digest};
use crate::variables::{Definition, Layer, Vars};

/// Up to this many hosts are each walked. Of more, two of each kind are.
const MAX_HOSTS_WALKED_SINGLY: usize = 16;
/// A host variable with more values than this, such as an address, doesn't make hosts differ in kind.
const MAX_TELLING_VALUES: usize = 6;
const LOCAL_NAMES: [&str; 3] = ["localhost", "127.0.0.1", "::1"];

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum HostKind {
    Listed,
    ImplicitLocalhost,
    /// Stands for the hosts of a group that no inventory shows.
    Supposed,
}

pub(crate) struct Host {
    pub(crate) name: Name,
    pub(crate) kind: HostKind,
    groups: BTreeSet<Name>,
    vars: Vars,
    /// The host that is walked in its place, which is mostly itself.
    pub(crate) stand_in: usize,
}

#[derive(Default)]
struct Group {
    hosts: Vec<usize>,
    children: Vec<Name>,
    parents: Vec<Name>,
    vars: Vars,
}

#[derive(Default)]
pub(crate) struct Inventory {
    pub(crate) hosts: Vec<Host>,
    by_name: FxHashMap<Name, usize>,
    groups: BTreeMap<Name, Group>,
    /// Where `group_vars` and `host_vars` may be.
    folders: Vec<PathBuf>,
    /// Whether there may be hosts and groups that aren't here.
    pub(crate) is_open: bool,
    merged: FxHashMap<(usize, PathBuf), Rc<Vars>>,
    as_value: Option<Value>,
}

impl Inventory {
    pub(crate) fn add_host(&mut self, name: &str, kind: HostKind) -> usize {
        self.forget_derived();
        *self.by_name.entry(name.into()).or_insert_with(|| {
            let stand_in = self.hosts.len();
            self.hosts.push(Host { name: name.into(), kind, groups: BTreeSet::new(), vars: Vars::default(), stand_in });
            stand_in
        })
    }

    pub(crate) fn join(&mut self, host: usize, group: &str) {
        self.forget_derived();
        if self.hosts[host].groups.insert(group.into()) {
            self.groups.entry(group.into()).or_default().hosts.push(host);
        }
    }

    pub(crate) fn define(&mut self, host: usize, definition: Rc<Definition>) {
        self.forget_derived();
        self.hosts[host].vars.insert(definition);
    }

    fn nest(&mut self, parent: &str, child: &str) {
        self.groups.entry(parent.into()).or_default().children.push(child.into());
        self.groups.entry(child.into()).or_default().parents.push(parent.into());
    }

    fn forget_derived(&mut self) {
        self.merged.clear();
        self.as_value = None;
    }

    /// Makes the implicit localhost when it is first asked for.
    pub(crate) fn host(&mut self, name: &str) -> Option<usize> {
        let found = self.by_name.get(name).copied();
        if found.is_some() || !LOCAL_NAMES.contains(&name) {
            return found;
        }
        let local = LOCAL_NAMES.iter().find_map(|name| self.by_name.get(*name).copied());
        Some(local.unwrap_or_else(|| self.add_host("localhost", HostKind::ImplicitLocalhost)))
    }

    /// A group's own hosts, then its children's, level by level.
    pub(crate) fn members(&self, group: &str) -> Vec<usize> {
        let mut names = self.reachable([Name::from(group)], |group| &group.children);
        let listed = (0..self.hosts.len()).filter(|host| self.hosts[*host].kind != HostKind::ImplicitLocalhost);
        let loose = listed.clone().filter(|host| self.hosts[*host].groups.iter().all(|name| &**name == "all"));
        let mut hosts: Vec<usize> = if ["all", "ungrouped"].contains(&group) { loose.collect() } else { Vec::new() };
        if group == "all" {
            hosts.extend(listed);
            names.clear();
        }
        hosts.extend(names.iter().filter_map(|name| self.groups.get(name)).flat_map(|group| &group.hosts));
        let mut seen = BTreeSet::new();
        hosts.retain(|host| seen.insert(*host));
        hosts
    }

    fn reachable(&self, start: impl IntoIterator<Item = Name>, next: impl Fn(&Group) -> &Vec<Name>) -> Vec<Name> {
        let mut names: Vec<Name> = start.into_iter().collect();
        let mut seen: BTreeSet<Name> = names.iter().cloned().collect();
        let mut index = 0;
        while let Some(name) = names.get(index) {
            let more = self.groups.get(name).map(&next).into_iter().flatten();
            names.extend(more.filter(|name| seen.insert(Rc::clone(name))).cloned());
            index += 1;
        }
        names
    }

    /// Without `all`, in the order in which their variables apply: by depth, priority and name.
    pub(crate) fn groups_of(&self, host: usize) -> Vec<Name> {
        let mut names = self.reachable(self.hosts[host].groups.iter().cloned(), |group| &group.parents);
        names.retain(|name| &**name != "all");
        if names.is_empty() && self.hosts[host].kind == HostKind::Listed {
            names.push("ungrouped".into());
        }
        // Depth is the longest way down from `all`. The rounds are bounded, since groups may form a cycle.
        let mut depths: BTreeMap<&Name, usize> = BTreeMap::new();
        for name in names.iter().cycle().take(names.len() * names.len().min(32)) {
            let parents = self.groups.get(name).into_iter().flat_map(|group| &group.parents);
            depths.insert(name, parents.filter_map(|parent| depths.get(parent)).max().map_or(1, |depth| depth + 1));
        }
        let priority = |name: &Name| match self.groups.get(name)?.vars.get("ansible_group_priority")?.value {
            Value::Int(priority) => Some(priority),
            _ => None,
        };
        let mut sorted = names.clone();
        sorted.sort_by_key(|name| (depths.get(name).copied(), priority(name).unwrap_or(1), Rc::clone(name)));
        sorted
    }

    pub(crate) fn names(&self, hosts: &[usize]) -> Value {
        Value::list(hosts.iter().map(|host| Value::Text(Rc::clone(&self.hosts[*host].name))).collect())
    }

    /// The variable `groups`.
    pub(crate) fn as_value(&mut self) -> Value {
        let value = self.as_value.take().unwrap_or_else(|| {
            let names: BTreeSet<&str> = self.groups.keys().map(|name| &**name).chain(["all", "ungrouped"]).collect();
            Value::map(names.into_iter().map(|name| (name.into(), self.names(&self.members(name)))).collect())
        });
        self.as_value.insert(value).clone()
    }

    /// What the inventory, `group_vars` and `host_vars` give a host in a playbook of this folder.
    pub(crate) fn vars(&mut self, files: &mut Files, host: usize, playbook_folder: &Path) -> Rc<Vars> {
        let key = (host, playbook_folder.to_owned());
        if let Some(known) = self.merged.get(&key) {
            return Rc::clone(known);
        }
        let (all, groups) = ([Name::from("all")], self.groups_of(host));
        let folders = || self.folders.iter().map(PathBuf::as_path).chain([playbook_folder]);
        let mut vars = Vars::default();
        for group in all.iter().chain(&groups).filter_map(|name| self.groups.get(name)) {
            vars.extend(&group.vars);
        }
        for names in [&all[..], &groups] {
            for (folder, name) in folders().flat_map(|folder| names.iter().map(move |name| (folder, name))) {
                vars.extend(&files.named_vars(&folder.join("group_vars"), name, Layer::GroupVar));
            }
        }
        vars.extend(&self.hosts[host].vars);
        for folder in folders() {
            vars.extend(&files.named_vars(&folder.join("host_vars"), &self.hosts[host].name, Layer::HostVar));
        }
        Rc::clone(self.merged.entry(key).or_insert(Rc::new(vars)))
    }

    /// The first host of each kind stays apart, since plays often single it out.
    pub(crate) fn choose_representatives(&mut self, files: &mut Files, playbook_folder: &Path) {
        if self.hosts.len() <= MAX_HOSTS_WALKED_SINGLY {
            return;
        }
        let all: Vec<Rc<Vars>> = (0..self.hosts.len()).map(|host| self.vars(files, host, playbook_folder)).collect();
        let mut values: BTreeMap<&Name, BTreeSet<u64>> = BTreeMap::new();
        for definition in all.iter().flat_map(|vars| &vars.all) {
            values.entry(&definition.name).or_default().insert(definition.value.id());
        }
        let mut kinds: BTreeMap<u64, Vec<usize>> = BTreeMap::new();
        for (index, (host, vars)) in self.hosts.iter_mut().zip(&all).enumerate() {
            let is_telling = |name: &Name| values[name].len() <= MAX_TELLING_VALUES;
            let traits: BTreeSet<_> =
                vars.all.iter().map(|it| (&it.name, is_telling(&it.name).then(|| it.value.id()))).collect();
            let alike = kinds.entry(digest((&host.groups, traits))).or_default();
            alike.push(index);
            host.stand_in = *alike.get(1).unwrap_or(&index);
        }
    }
}
