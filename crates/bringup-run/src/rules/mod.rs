//! The findings of a run.

pub mod deadline_missed;
pub mod request_failed;
pub mod write_refused;

pub use request_failed::REQUEST_FAILED;
