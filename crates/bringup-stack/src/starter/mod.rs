//! Stack files that bringup writes for the user to keep.

pub(crate) mod layout;

use bringup_model::Finding;

pub(crate) use self::layout::COMMENT;

pub struct Starter {
    pub text: String,
    /// The files that it names and that don't exist yet, by their paths from its folder.
    pub companions: Vec<(String, String)>,
    pub findings: Vec<Finding>,
}
