//! The servers of a mapping file, with what each group of them boots.

use std::collections::BTreeMap;
use std::sync::Arc;

use bringup_model::{Finding, Source, Span, Spanned};
use ipnet::Ipv4Net;
use serde_json::{Map, Value, json};

use crate::mapping::{self, Row, Server};
use crate::{Xnames, rules};

#[derive(Debug, Default)]
pub struct Fleet {
    pub(crate) rows: Vec<Row>,
    /// By label, which is the name in lower case.
    pub(crate) groups: BTreeMap<String, Group>,
}

#[derive(Clone, Debug)]
pub struct Group {
    pub name: String,
    pub declared: Span,
    pub kernel: Spanned<String>,
    pub initrd: Option<Spanned<String>>,
    pub params: Option<Spanned<String>>,
    /// Among configurations that select a node equally well, the highest wins.
    pub priority: u8,
    /// The template that metadata-service renders for each node.
    pub cloud_init: Option<Arc<Source>>,
}

impl Group {
    /// Where its nodes reach metadata-service, by their parameter `ds=nocloud;s=URL`.
    pub(crate) fn seed_url(&self) -> Option<&str> {
        let source = self.params.as_ref()?.value.split_whitespace().find(|it| it.starts_with("ds=nocloud"))?;
        let url = source.split(';').find_map(|it| it.strip_prefix("s=").or(it.strip_prefix("seedfrom=")))?;
        Some(url.trim_end_matches('/'))
    }

    /// The kernel, the initrd and the parameters.
    pub(crate) fn image(&self) -> [&str; 3] {
        [Some(&self.kernel), self.initrd.as_ref(), self.params.as_ref()].map(|it| it.map_or("", |it| &it.value))
    }
}

/// An empty list allows any address.
#[derive(Clone, Debug, Default)]
pub struct Networks {
    pub admin: Vec<Spanned<Ipv4Net>>,
    pub bmc: Vec<Spanned<Ipv4Net>>,
}

impl Fleet {
    /// With all that can be said without the services. It is whole only if that has no error.
    pub fn read(mapping: &Arc<Source>, groups: Vec<Group>, networks: &Networks) -> (Self, Vec<Finding>) {
        let (rows, mut findings) = mapping::read(mapping);
        findings.extend(groups.iter().flat_map(rules::invalid_boot_group::check));
        findings.extend(rules::invalid_boot_group::check_names(&groups));
        let fleet = Self { rows, groups: groups.into_iter().map(|it| (it.name.to_ascii_lowercase(), it)).collect() };
        findings.extend(rules::duplicate_node_value::check(&fleet.rows));
        findings.extend(rules::address_outside_subnet::check(&fleet.rows, networks));
        findings.extend(rules::nothing_to_boot::check(&fleet));
        (fleet, rules::cut_short(findings))
    }

    pub(crate) fn servers(&self) -> impl Iterator<Item = &Server> {
        self.rows.iter().map(|row| &row.server)
    }

    pub const OUTPUTS: [&str; 2] = ["nodes", "groups"];

    /// What other components can read. It comes from the file alone, so that they can be checked offline.
    pub fn outputs(&self) -> [Value; 2] {
        let mut groups: BTreeMap<_, _> = self.groups.values().map(|group| (&group.name, Vec::new())).collect();
        let mut node = |server| {
            let name = self.group_name(server);
            groups.entry(name).or_default().push(&server.hostname);
            let own = [("hostname", json!(server.hostname)), ("functional_group", json!(name))];
            own.into_iter().chain(details(server)).collect::<Value>()
        };
        [self.servers().map(&mut node).collect(), json!(groups)]
    }

    /// For Ansible's `yaml` plugin. No value in it can hold a brace, so none is taken for a template.
    pub fn inventory(&self, xnames: &Xnames) -> Value {
        let mut groups: Map<_, _> = self.groups.values().map(|it| (it.name.clone(), json!({"hosts": {}}))).collect();
        let mut hosts = Map::new();
        for server in self.servers() {
            let name = self.group_name(server);
            let xname = xnames.get(&server.tag).map_or("", String::as_str);
            let own =
                [("ansible_host", json!(server.admin_ip)), ("functional_group", json!(name)), ("xname", json!(xname))];
            hosts.insert(server.hostname.clone(), own.into_iter().chain(details(server)).collect());
            for group in server.rack.iter().chain([name]) {
                groups.entry(group).or_insert(Value::Null)["hosts"][&server.hostname] = Value::Null;
            }
        }
        groups.remove("all");
        json!({"all": {"hosts": hosts, "children": groups}})
    }

    fn group_name<'a>(&'a self, server: &'a Server) -> &'a String {
        self.groups.get(&server.group).map_or(&server.group, |group| &group.name)
    }
}

/// An empty cell gives an empty text.
fn details(server: &Server) -> impl Iterator<Item = (&'static str, Value)> {
    fn text(value: Option<impl ToString>) -> Value {
        value.map(|it| it.to_string()).unwrap_or_default().into()
    }
    [
        ("service_tag", json!(server.tag)),
        ("parent_service_tag", text(server.parent_tag.as_ref())),
        ("group_name", text(server.rack.as_ref())),
        ("admin_mac", text(Some(server.admin_mac))),
        ("admin_ip", text(Some(server.admin_ip))),
        ("bmc_mac", text(server.bmc_mac)),
        ("bmc_ip", text(server.bmc_ip)),
        ("ib_nic_name", text(server.ib_nic_name.as_ref())),
        ("ib_mac", text(server.ib_mac.as_ref())),
        ("ib_ip", text(server.ib_ip)),
        ("ib_ipv6", text(server.ib_ipv6)),
    ]
    .into_iter()
}
