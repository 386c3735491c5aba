use std::net::Ipv4Addr;

use bringup_model::{Finding, Spanned, quoted_list};
use ipnet::Ipv4Net;

use crate::Networks;
use crate::mapping::{Column, Row};

bringup_model::rule! {
    /// An address of the mapping file is outside the component's `subnet` or `bmcSubnet`, or is the address of the network
    /// itself or its broadcast address.
    ///
    /// ## Why it matters
    /// DHCP leases the address anyway, and the node then can't reach the server that has its kernel.
    ///
    /// ## What to do
    /// Correct the cell, or list the further subnet.
    pub ADDRESS_OUTSIDE_SUBNET = "address-outside-subnet"
}

pub(crate) fn check(rows: &[Row], networks: &Networks) -> Vec<Finding> {
    let both = |row: &Row| {
        let admin = judge(row, Column::AdminIp, row.server.admin_ip, &networks.admin);
        [admin, row.server.bmc_ip.and_then(|ip| judge(row, Column::BmcIp, ip, &networks.bmc))]
    };
    rows.iter().flat_map(both).flatten().collect()
}

fn judge(row: &Row, column: Column, ip: Ipv4Addr, subnets: &[Spanned<Ipv4Net>]) -> Option<Finding> {
    let (fault, subnet) = match subnets.iter().find(|subnet| subnet.value.contains(&ip)) {
        Some(it) if it.value.prefix_len() < 31 && [it.value.network(), it.value.broadcast()].contains(&ip) => {
            (format!("is not a usable host address in `{}`", it.value), it)
        }
        Some(_) => return None,
        None => (format!("is outside {}", quoted_list(subnets.iter().map(|it| it.value))), subnets.first()?),
    };
    let message = format!("the `{}` of `{}`, `{ip}`, {fault}", column.name(), row.server.hostname);
    Some(ADDRESS_OUTSIDE_SUBNET.error(message).label(row.span(column), "").label(subnet.span.clone(), ""))
}
