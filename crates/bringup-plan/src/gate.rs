//! The gate through which all that destroys must pass.

use bringup_model::{ApiResource, ObjectKey};
use serde_json::Value;

use crate::removal::Keep;

/// A request to delete one object.
#[derive(Clone, Debug)]
pub struct Deletion {
    pub key: ObjectKey,
    pub resource: ApiResource,
    /// With one, a successor of the same name is left alone.
    pub uid: Option<String>,
    pub component: String,
    pub intent: Intent,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Intent {
    /// The plan's removal lists it.
    Remove,
    /// It would go with a CRD or a Namespace of the removal, and needs its operator in order to go.
    RemoveDependent,
    /// A hook of this run made it, and its delete policy or the end of its component says that it goes.
    CleanUpHook,
}

/// What came of a deletion.
#[derive(Clone, Debug)]
pub enum Deleted {
    /// It was gone already.
    Absent,
    Gone,
    /// The server has taken the deletion, and something still holds this object.
    Terminating(Value),
    /// The gate refused it.
    Kept(Keep),
}
