use std::rc::Rc;

use bringup_model::{Finding, Severity, Span, quoted_list};

use crate::findings::PointAt;
use crate::inventory::HostKind;
use crate::value::Name;
use crate::variables::{Definition, Layer};
use crate::world::World;

bringup_model::rule! {
    /// A host reads a fact that was set only on other hosts.
    ///
    /// ## Why it matters
    /// `set_fact`, `register` and `include_vars` belong to the host that ran the task. `run_once` shares them only with the
    /// hosts of its own play, and `delegate_to` doesn't move them unless `delegate_facts` is on.
    ///
    /// ## What to do
    /// Read it from the host that has it, as in `hostvars[groups['head'][0]].join_secret`, or set it on these hosts too.
    pub FACT_ON_OTHER_HOSTS = "ansible-fact-on-other-hosts"
}

pub(super) struct Elsewhere {
    definition: Rc<Definition>,
    hosts: Vec<Name>,
    /// Groups that no inventory shows may have hosts in common, and the same settings as a file gives.
    pub(super) may_be_here_too: bool,
}

pub(super) fn find(world: &World, name: &str, reader: usize) -> Option<Elsewhere> {
    let all = &world.inventory.hosts;
    let writes = world.states.iter().enumerate().filter(|(host, _)| *host != all[reader].stand_in);
    let writes: Vec<_> =
        writes.filter_map(|(host, state)| Some((host, state.facts.writes(name, false).next()?.1))).collect();
    let could_be = |a: usize, b: usize| all[a].kind == HostKind::Supposed && all[b].kind != HostKind::ImplicitLocalhost;
    let is_from_file =
        all[reader].kind == HostKind::Supposed && writes.first()?.1.definition.layer == Layer::IncludeVars;
    Some(Elsewhere {
        definition: Rc::clone(&writes.first()?.1.definition),
        hosts: writes.iter().map(|(host, _)| Rc::clone(&all[*host].name)).collect(),
        may_be_here_too: is_from_file
            || writes.iter().any(|(host, _)| could_be(reader, *host) || could_be(*host, reader)),
    })
}

pub(super) fn finding(severity: Severity, host: &str, read: Span, elsewhere: &Elsewhere) -> Finding {
    let (name, first) = (&elsewhere.definition.name, &elsewhere.hosts[0]);
    FACT_ON_OTHER_HOSTS
        .finding(
            severity,
            format!("`{name}` is undefined on `{host}`: it was set only on {}", quoted_list(&elsewhere.hosts)),
        )
        .label(read, "read here")
        .defined(&elsewhere.definition, "set here, for other hosts")
        .help(format!("read it as `hostvars['{first}'].{name}`, or set it on this host too"))
}
