//! What a component outside the cluster would change, as far as that can be known beforehand.

use serde::Serialize;

use crate::Finding;

#[derive(Clone, Debug, Default, Serialize)]
pub struct Preview {
    /// Whether the services were asked. If not, they are assumed to be empty.
    #[serde(rename = "live")]
    pub is_live: bool,
    pub changes: Vec<NodeChange>,
    pub unchanged: usize,
    /// How many requests would change something.
    pub writes: usize,
    #[serde(skip)]
    pub findings: Vec<Finding>,
}

#[derive(Clone, Debug, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct NodeChange {
    /// Its host name, or else its xname.
    pub node: String,
    pub xname: String,
    pub service_tag: String,
    pub action: NodeAction,
    pub fields: Vec<NodeField>,
    pub needs_reboot: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum NodeAction {
    Remove,
    /// It stays registered, since another tool made it, and loses what bringup gave it.
    Release,
    Change,
    Create,
}

/// An empty text stands for no value.
#[derive(Clone, Debug, Serialize)]
pub struct NodeField {
    pub name: &'static str,
    pub before: String,
    pub after: String,
}

impl NodeAction {
    pub const ALL: [Self; 4] = [Self::Create, Self::Change, Self::Release, Self::Remove];

    pub fn word(self) -> &'static str {
        match self {
            Self::Remove => "remove",
            Self::Release => "release",
            Self::Change => "change",
            Self::Create => "create",
        }
    }
}

impl Preview {
    /// The changes that need consent.
    pub fn removals(&self) -> impl Iterator<Item = &NodeChange> {
        self.changes.iter().filter(|it| matches!(it.action, NodeAction::Remove | NodeAction::Release))
    }

    pub fn to_reboot(&self) -> impl Iterator<Item = &String> {
        self.changes.iter().filter(|it| it.needs_reboot).map(|it| &it.node)
    }
}

impl NodeChange {
    /// What consent is given for. An xname alone may be another server's by the time of the write.
    pub fn identity(&self) -> (String, String) {
        (self.xname.clone(), self.service_tag.clone())
    }
}
