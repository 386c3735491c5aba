//! Stack files that bringup writes for the user to keep.

mod catalog;
mod compose;
pub(crate) mod layout;
mod survey;

use std::collections::BTreeSet;

use bringup_model::Finding;

pub use self::catalog::Catalog;
pub use self::compose::Wishes;
pub(crate) use self::layout::COMMENT;
pub use self::survey::Survey;

pub struct Starter {
    pub text: String,
    /// The files that it names and that don't exist yet, by their paths from its folder.
    pub companions: Vec<(String, String)>,
    /// The paths of the files that other choices would have written.
    pub unused: BTreeSet<String>,
    pub findings: Vec<Finding>,
}
