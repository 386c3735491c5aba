//! The variables that Ansible itself provides.

use super::Eval;
use crate::inventory::HostKind;
use crate::value::{Shape, Value};
use crate::words::lists;

/// Facts that only gathering gives. Any other name that starts with `ansible_` is taken on trust.
const GATHERED: &str = "all_ipv4_addresses all_ipv6_addresses architecture date_time default_ipv4 default_ipv6 devices \
    distribution distribution_major_version distribution_release distribution_version dns domain env fqdn hostname \
    interfaces kernel lsb machine memfree_mb memory_mb memtotal_mb mounts nodename os_family pkg_mgr processor \
    processor_cores processor_count processor_vcpus product_name selinux service_mgr system system_vendor user_dir \
    user_gid user_id user_uid virtualization_role virtualization_type";
const ALWAYS_THERE: &str = "inventory_dir inventory_file role_names role_uuid environment vars template_host \
    template_uid template_path template_fullpath template_destpath template_run_date template_mtime lookup query q now \
    undef range dict lipsum cycler joiner namespace self";
const WITH_GATHERING: [&str; 5] = ["discovered_interpreter_", "facter_", "ohai_", "gather_subset", "module_setup"];

/// Without `ansible_`.
pub(crate) fn gathered_facts() -> impl Iterator<Item = &'static str> {
    GATHERED.split_whitespace()
}

pub(crate) fn is_gathered_fact(name: &str) -> bool {
    name.strip_prefix("ansible_").is_some_and(|fact| lists(GATHERED, fact))
}

impl Eval<'_> {
    /// The names that no definition can override.
    pub(super) fn magic_variable(&mut self, name: &str) -> Option<Value> {
        let (host, scope, inventory) = (self.lane.host, &self.lane.scope, &mut self.world.inventory);
        let is_known = inventory.hosts[host].kind != HostKind::Supposed && !self.world.is_role_alone;
        let of_host = |shape| Value::unknown((host, name), shape);
        Some(match name {
            "hostvars" => Value::HostVars,
            "ansible_facts" => Value::Facts(host),
            "omit" => Value::unknown("omit", Shape::Any),
            "ansible_check_mode" => Value::Bool(false),
            "playbook_dir" if self.world.is_role_alone => of_host(Shape::Text),
            "playbook_dir" => Value::text(&scope.play.folder.to_string_lossy()),
            "role_path" => Value::text(&scope.own_role()?.folder.to_string_lossy()),
            "role_name" | "ansible_role_name" => Value::text(&scope.own_role()?.name),
            "inventory_hostname" if is_known => Value::text(&inventory.hosts[host].name),
            "inventory_hostname_short" if is_known => Value::text(inventory.hosts[host].name.split('.').next()?),
            "inventory_hostname" | "inventory_hostname_short" => of_host(Shape::Text),
            "groups" if inventory.is_open => Value::unknown(name, Shape::Map),
            "groups" => inventory.as_value(),
            "group_names" if is_known => {
                let mut names = inventory.groups_of(host);
                names.sort();
                Value::list(names.into_iter().map(Value::Text).collect())
            }
            "group_names" => of_host(Shape::List),
            "ansible_play_hosts" | "ansible_play_hosts_all" | "ansible_play_batch" | "play_hosts" => {
                let hosts = &scope.play.hosts;
                if is_known && hosts.iter().all(|host| inventory.hosts[*host].kind != HostKind::Supposed) {
                    inventory.names(hosts)
                } else {
                    Value::unknown(("play", scope.play.number), Shape::List)
                }
            }
            _ => return None,
        })
    }

    /// Ansible leaves out an entry of `environment:` that lacks `ansible_env`, so that facts can be gathered under it.
    pub(crate) fn evaluate_environment(&mut self, variables: &Value) {
        if !matches!(variables, Value::Map(_)) {
            self.evaluate_fully(variables);
        }
        for (_, entry) in variables.entries() {
            let value = self.force(entry);
            self.each(&value, |eval, value| match value {
                Value::Missing(missing) if missing.site.text() == "ansible_env" => Value::Null,
                _ => eval.evaluate_fully(value),
            });
        }
    }

    /// The value of a name that the playbook doesn't define, if Ansible may.
    pub(super) fn provided_by_ansible(&mut self, name: &str) -> Option<Value> {
        let (host, is_supposed) = (self.lane.host, self.is_supposed());
        let state = self.world.state(host);
        let is_there = state.module_facts.iter().any(|start| name.starts_with(start))
            || (state.has_gathered_facts && WITH_GATHERING.iter().any(|start| name.starts_with(start)))
            || lists(ALWAYS_THERE, name);
        match name.strip_prefix("ansible_") {
            Some(_) if is_gathered_fact(name) && !state.has_gathered_facts && !is_supposed => None,
            Some(fact) => Some(gathered(host, fact)),
            None => is_there.then(|| gathered(host, name)),
        }
    }
}

pub(super) fn gathered(host: usize, fact: &str) -> Value {
    Value::perhaps_absent(("fact", host, fact))
}
