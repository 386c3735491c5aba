//! The columns of all the file's current shapes.

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Column {
    FunctionalGroup,
    Rack,
    ServiceTag,
    ParentServiceTag,
    Hostname,
    AdminMac,
    AdminIp,
    BmcMac,
    BmcIp,
    IbNicName,
    IbMac,
    IbIp,
    IbIpv6,
}

impl Column {
    pub(super) const NAMES: [(&str, Self); 14] = [
        ("FUNCTIONAL_GROUP_NAME", Self::FunctionalGroup),
        ("GROUP_NAME", Self::Rack),
        ("SERVICE_TAG", Self::ServiceTag),
        ("PARENT_SERVICE_TAG", Self::ParentServiceTag),
        ("HOSTNAME", Self::Hostname),
        ("ADMIN_MAC", Self::AdminMac),
        ("ADMIN_IP", Self::AdminIp),
        ("BMC_MAC", Self::BmcMac),
        ("BMC_IP", Self::BmcIp),
        ("IB_NIC_NAME", Self::IbNicName),
        ("IB_MAC", Self::IbMac),
        ("IB_IP", Self::IbIp),
        ("IB_IPV4", Self::IbIp),
        ("IB_IPV6", Self::IbIpv6),
    ];
    pub(super) const REQUIRED: [Self; 5] =
        [Self::FunctionalGroup, Self::ServiceTag, Self::Hostname, Self::AdminMac, Self::AdminIp];

    /// In any letter case, and with spaces or hyphens for the underscores.
    pub(super) fn named(heading: &str) -> Option<Self> {
        let heading = heading.trim().replace([' ', '-', '\u{a0}'], "_");
        Self::NAMES.into_iter().find(|(name, _)| name.eq_ignore_ascii_case(&heading)).map(|(_, column)| column)
    }

    pub(crate) fn name(self) -> &'static str {
        Self::NAMES.into_iter().find(|(_, column)| *column == self).map_or("", |(name, _)| name)
    }
}
