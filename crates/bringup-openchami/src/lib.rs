//! From Omnia's mapping file to nodes that OpenCHAMI boots.
//!
//! [`Fleet`] is what the files ask for, and `records` what the services hold. `plan` works out, without I/O, what they should
//! hold and the requests that lead there. [`Registrar`] sends them and reads the result back.
//!
//! This crate is internal to bringup. Its interface changes without notice.

mod client;
mod fleet;
mod mac;
mod mapping;
mod plan;
mod records;
mod registrar;
pub mod rules;
mod selection;

pub use client::{Endpoints, Service};
pub use fleet::{Fleet, Group, Networks};
pub use ipnet::Ipv4Net;
pub use plan::Intent;
pub use registrar::{Failure, Registrar, Xnames};
