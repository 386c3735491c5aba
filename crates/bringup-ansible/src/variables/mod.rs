//! Where variables are defined, and which definitions a task sees, in Ansible's order of precedence.

mod definition;
mod facts;
mod precedence;
mod scope;

pub use definition::Layer;
pub(crate) use definition::{Definition, Vars, is_secret_name};
pub(crate) use facts::{FactWrite, Facts, Readers};
pub(crate) use precedence::Candidate;
pub(crate) use scope::{Frame, Iteration, Pass, PlayScope, RoleScope, Scope};
