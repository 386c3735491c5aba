//! The plain data that every other crate speaks: objects with source spans, the YAML dialects, and findings.
//!
//! This crate is internal to bringup. Its interface changes without notice.

mod apis;
mod chart_metadata;
mod finding;
pub mod gitops;
mod hook;
pub mod image;
mod json;
mod key;
mod manifest;
mod object;
mod origin;
mod path;
pub mod preview;
mod quantity;
mod refusal;
mod revision;
pub mod rules;
mod schema;
pub mod secret;
mod selector;
mod source;
mod stack;
pub mod strategic;
mod url;
mod verification;
mod version;
mod words;
pub mod yaml;

pub use apis::{ApiResource, Apis};
pub use chart_metadata::type_chart_metadata;
pub use finding::{Fault, Finding, Label, Registration, Rule, Severity};
pub use hook::{DeletePolicy, Hook, HookEvent};
#[doc(hidden)]
pub use inventory::submit as register;
pub use json::Json;
pub use key::{GroupKind, ObjectKey, ObjectPattern, glob, kinds};
pub use manifest::{objects_of, read_objects};
pub use object::{Object, Role};
pub use origin::{Origin, Rendering};
pub use path::{FieldPath, Segment};
pub use quantity::Quantity;
pub use refusal::{ApiError, Refusal};
pub use revision::{DeployedRevision, RandomField, ReleaseHistory, Revision};
pub use schema::Schema;
pub use selector::{Operator, Requirement, Selector};
pub use source::{Source, Span, read_capped};
pub use stack::{
    Allowance, ChartFiles, ChartReference, ClusterPin, Component, DefaultNamespace, Deferral, Imported, Provided,
    ReadinessRule, Release, Spanned, Stack,
};
pub use url::login_in;
pub use verification::Verification;
pub use version::Version;
pub use words::{closest, count, did_you_mean, figure, quoted_list};
