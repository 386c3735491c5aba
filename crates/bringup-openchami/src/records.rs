//! What the three services hold, as far as it bears on booting a node.

use std::collections::{BTreeMap, BTreeSet};

use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

use crate::Group;
use crate::mac::Mac;

/// Before the owner's name, in a description or a group's tag.
pub(crate) const MARK: &str = "bringup:";
/// In the hardware record that bringup has added to a node that was there before.
pub(crate) const TAG_ONLY_MARK: &str = "bringup-tag:";
pub(crate) const OWNER_LABEL: &str = "bringup/owner";

#[derive(Clone, Debug, Default)]
pub(crate) struct Records {
    /// The nodes of SMD's hardware inventory, by xname.
    pub(crate) hardware: BTreeMap<String, Hardware>,
    pub(crate) components: BTreeMap<String, Component>,
    pub(crate) interfaces: BTreeMap<Mac, Interface>,
    pub(crate) groups: BTreeMap<String, SmdGroup>,
    pub(crate) boot_configurations: Vec<BootConfiguration>,
    /// boot-service's own copies of SMD's nodes.
    pub(crate) boot_nodes: Vec<Resource<BootNodeSpec>>,
    pub(crate) instances: Vec<Resource<InstanceSpec>>,
    pub(crate) templates: Vec<Resource<TemplateSpec>>,
}

#[derive(Clone, Debug, Default, PartialEq)]
pub(crate) struct Hardware {
    /// Empty if it has none.
    pub(crate) tag: String,
    pub(crate) description: String,
    /// The record as it was read. SMD can only replace one whole.
    pub(crate) whole: Value,
}

#[derive(Clone, Debug, Default, PartialEq, Deserialize)]
#[serde(default, rename_all = "PascalCase")]
pub(crate) struct Component {
    #[serde(rename = "NID")]
    pub(crate) nid: Option<i32>,
    pub(crate) role: String,
    pub(crate) sub_role: String,
}

#[derive(Clone, Debug, Default, PartialEq)]
pub(crate) struct Interface {
    pub(crate) component: String,
    /// DHCP leases the first.
    pub(crate) addresses: Vec<Address>,
    pub(crate) description: String,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub(crate) struct Address {
    #[serde(rename = "IPAddress")]
    pub(crate) ip: String,
    #[serde(rename = "Network", skip_serializing_if = "String::is_empty")]
    pub(crate) network: String,
}

#[derive(Clone, Debug, Default, PartialEq)]
pub(crate) struct SmdGroup {
    pub(crate) members: BTreeSet<String>,
    pub(crate) tags: Vec<String>,
}

/// An object of boot-service or metadata-service, where names need not be unique.
#[derive(Clone, Debug, Default, PartialEq)]
pub(crate) struct Resource<Spec> {
    /// Empty until it is created.
    pub(crate) uid: String,
    pub(crate) name: String,
    pub(crate) owner: Option<String>,
    pub(crate) spec: Spec,
}

pub(crate) type BootConfiguration = Resource<BootSpec>;

/// Each spec keeps the fields that bringup doesn't know in `rest`, since a write replaces it whole.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub(crate) struct BootSpec {
    pub(crate) kernel: String,
    pub(crate) initrd: String,
    pub(crate) params: String,
    pub(crate) priority: u8,
    pub(crate) macs: Vec<String>,
    pub(crate) hosts: Vec<String>,
    pub(crate) nids: Vec<i32>,
    pub(crate) groups: Vec<String>,
    #[serde(flatten)]
    pub(crate) rest: Map<String, Value>,
}

impl BootSpec {
    pub(crate) fn boots(&self, group: &Group) -> bool {
        [&self.kernel, &self.initrd, &self.params] == group.image()
    }
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub(crate) struct BootNodeSpec {
    pub(crate) xname: String,
    pub(crate) nid: i32,
    pub(crate) boot_mac: String,
    pub(crate) role: String,
    pub(crate) sub_role: String,
    pub(crate) hostname: String,
    pub(crate) groups: BTreeSet<String>,
    #[serde(flatten)]
    pub(crate) rest: Map<String, Value>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub(crate) struct InstanceSpec {
    pub(crate) instance_id: String,
    pub(crate) hostname: String,
    pub(crate) local_hostname: String,
    /// The node fetches its groups' templates from below it. Without it, the cluster's default counts.
    pub(crate) cloud_init_base_url: String,
    #[serde(flatten)]
    pub(crate) rest: Map<String, Value>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub(crate) struct TemplateSpec {
    pub(crate) template: String,
    #[serde(flatten)]
    pub(crate) rest: Map<String, Value>,
}

/// `x1000c0s0b0` for `x1000c0s0b0n0`, and `None` for what is no node.
pub(crate) fn bmc_of(xname: &str) -> Option<&str> {
    xname.trim_end_matches(|c: char| c.is_ascii_digit()).strip_suffix('n')
}

/// The node that an interface serves, taking a BMC for its first node's.
pub(crate) fn node_of(component: &str) -> String {
    if bmc_of(component).is_some() { component.to_owned() } else { format!("{component}n0") }
}

impl Records {
    /// The labels of each node's groups.
    pub(crate) fn memberships(&self) -> BTreeMap<&str, BTreeSet<String>> {
        let mut all: BTreeMap<_, BTreeSet<_>> = BTreeMap::new();
        for (label, group) in &self.groups {
            for xname in &group.members {
                all.entry(xname.as_str()).or_default().insert(label.clone());
            }
        }
        all
    }
}
