//! The findings of a run.

mod deadline_missed;
mod request_failed;
mod write_refused;

pub use deadline_missed::DEADLINE_MISSED;
pub use request_failed::REQUEST_FAILED;
pub use write_refused::WRITE_REFUSED;
