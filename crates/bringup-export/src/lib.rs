//! A plan in; the files of a bundle for Helm, helmfile, Flux or Argo CD out. Nothing here does I/O.
//!
//! This crate is internal to bringup. Its interface changes without notice.

mod chart;
pub mod declared;
mod files;
mod formats;
mod freeze;
mod keys;
mod limits;
mod order;
mod part;
mod precedence;
mod readme;
pub mod rules;
mod signal;
mod waits;

use std::collections::BTreeMap;

use bringup_model::Finding;
use bringup_plan::Plan;

pub use files::{CHECKSUMS, File, checksum, read_checksums, with_checksums};
pub use formats::BundleFormat;

use files::Files;
use part::Layout;

pub struct Bundle {
    /// By path from the bundle's folder. They include the README and the checksums.
    pub files: BTreeMap<String, File>,
    /// How many parts the stack became.
    pub parts: usize,
    pub findings: Vec<Finding>,
}

/// The plan must be one for a fresh cluster, and have no error.
pub fn bundle(plan: &Plan, format: &BundleFormat) -> Result<Bundle, Vec<Finding>> {
    let layout = Layout::of(plan)?;
    let mut files = Files::new(&plan.stack.secrets);
    format.write(&layout, &mut files);
    let mut findings = limits::of(&layout, format);
    findings.extend(files.secret_findings());
    files.text("README.md", readme::of(&layout, format, &findings));
    Ok(Bundle { files: files.with_checksums(), parts: layout.parts.len(), findings })
}
