//! Turns a stack file, its variables and its sources into objects.
//!
//! This crate is internal to bringup. Its interface changes without notice.

mod assemble;
mod error;
mod field;
mod files;
mod gitops;
mod import;
mod inputs;
mod loader;
mod lock;
mod lookup;
mod parallel;
mod patch;
mod process;
pub mod rules;
mod scheduling;
mod secrets;
mod services;
mod sops;
mod sources;
mod stack_file;
mod starter;
mod variables;
mod vendor;

pub use error::LoadError;
pub use import::translate;
pub use inputs::{Inputs, LookupAccess, RenderContext, Secrecy};
pub use loader::{ExternalWork, Loader};
pub use lock::update::{Move, Relock, relock};
pub use sources::nodes::Nodes;
pub use sources::playbook::Playbook;
pub use stack_file::environments::declared_environments;
pub use stack_file::knowledge::read_knowledge;
pub use starter::{Catalog, Starter, Survey, Wishes};
pub use variables::{Assignment, Layer, Variable};
pub use vendor::{Vendored, VendoredFile, vendor};
