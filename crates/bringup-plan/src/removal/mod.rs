//! What a run deletes: all that has left the stack, or for `delete` the stack itself.

mod candidates;
mod decide;
mod replacements;
mod takeover;
mod waves;

pub use candidates::{Candidates, wanted_releases};

pub use crate::gate::{Keep, Purge, asks_to_stay};
pub(crate) use crate::plan::removal::may_hold_key;
pub use crate::plan::removal::{Doomed, Kept, Removal, Tier, Uninstall, Wave};
