//! The identity of a cause, which stays the same from one look at the cluster to the next.

use bringup_model::{GroupKind, ObjectKey};
use serde_json::Value;

use crate::pods::Container;

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct CauseKey {
    pub(super) rule: &'static str,
    pub(super) subject: Subject,
}

/// What a cause is about. A workload stands for its pods, since those come and go.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Subject {
    Object(ObjectKey),
    Container(ObjectKey, String),
    /// A key of a Secret or a ConfigMap.
    Entry(ObjectKey, String),
    /// A path that a workload mounts from its nodes.
    HostPath(ObjectKey, String),
    Call {
        caller: ObjectKey,
        service: ObjectKey,
    },
    Webhook(String),
    Image(String),
    RuntimeHandler(String),
    Release {
        namespace: String,
        name: String,
    },
    Kind(GroupKind),
}

impl From<&ObjectKey> for Subject {
    fn from(key: &ObjectKey) -> Self {
        Self::Object(key.clone())
    }
}

impl From<&Value> for Subject {
    fn from(object: &Value) -> Self {
        Self::Object(ObjectKey::of(object))
    }
}

impl Container<'_> {
    /// The same for all pods of the workload.
    pub(super) fn subject(&self, workload: &Value) -> Subject {
        Subject::Container(ObjectKey::of(workload), self.name.to_owned())
    }
}
