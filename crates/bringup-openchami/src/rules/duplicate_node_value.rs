use std::collections::HashMap;
use std::collections::hash_map::Entry;
use std::net::IpAddr;

use bringup_model::Finding;

use crate::mac::Mac;
use crate::mapping::{Column, Row};

bringup_model::rule! {
    /// A service tag, host name, MAC address or IP address is in the mapping file twice, in one column or in two.
    ///
    /// ## Why it matters
    /// SMD accepts one IP address for two interfaces, and DHCP then leases it to both. A MAC address can belong to only one
    /// node, so the other would never boot. Host names such as `nid7` and `nid007` would give two nodes the same number.
    ///
    /// ## What to do
    /// Correct one of the two cells.
    pub DUPLICATE_NODE_VALUE = "duplicate-node-value"
}

#[derive(PartialEq, Eq, Hash)]
enum Unique<'a> {
    Tag(&'a str),
    Hostname(&'a str),
    Nid(i32),
    Mac(Mac),
    LongMac(&'a str),
    Ip(IpAddr),
}

pub(crate) fn check(rows: &[Row]) -> Vec<Finding> {
    let (mut first, mut findings) = (HashMap::with_capacity(rows.len() * 8), Vec::new());
    for row in rows {
        let server = &row.server;
        let values = [
            (Column::ServiceTag, Some(Unique::Tag(&server.tag))),
            (Column::Hostname, Some(server.named_nid().map_or(Unique::Hostname(&server.hostname), Unique::Nid))),
            (Column::AdminMac, Some(Unique::Mac(server.admin_mac))),
            (Column::AdminIp, Some(Unique::Ip(server.admin_ip.into()))),
            (Column::BmcMac, server.bmc_mac.map(Unique::Mac)),
            (Column::BmcIp, server.bmc_ip.map(|ip| Unique::Ip(ip.into()))),
            (Column::IbMac, server.ib_mac.as_deref().map(|it| Mac::parse(it).map_or(Unique::LongMac(it), Unique::Mac))),
            (Column::IbIp, server.ib_ip.map(|ip| Unique::Ip(ip.into()))),
            (Column::IbIpv6, server.ib_ipv6.map(|ip| Unique::Ip(ip.into()))),
        ];
        for (column, value) in values.into_iter().filter_map(|(column, value)| Some((column, value?))) {
            match first.entry(value) {
                Entry::Vacant(entry) => drop(entry.insert((row, column))),
                Entry::Occupied(entry) => {
                    let (earlier, earlier_column) = *entry.get();
                    let what = match entry.key() {
                        Unique::Tag(tag) => format!("the service tag `{tag}`"),
                        Unique::Hostname(name) => format!("the host name `{name}`"),
                        Unique::Nid(nid) => format!("the node number {nid}"),
                        Unique::Mac(mac) => format!("the MAC address `{mac}`"),
                        Unique::LongMac(mac) => format!("the MAC address `{mac}`"),
                        Unique::Ip(ip) => format!("the address `{ip}`"),
                    };
                    let first_use = format!("as `{}` of `{}`", earlier_column.name(), earlier.server.hostname);
                    let finding = DUPLICATE_NODE_VALUE.error(format!("{what} is used twice"));
                    findings.push(finding.label(row.span(column), "").label(earlier.span(earlier_column), first_use));
                }
            }
        }
    }
    findings
}
