//! Checks an Ansible playbook or role without running it.
//!
//! The walk goes through plays, roles and tasks in the order of execution, for each host, and evaluates as much as can be
//! known beforehand. What can't be known is a symbol, and what depends on one carries the condition under which it holds.
//!
//! This crate is internal to bringup. Its interface changes without notice.

mod config;
mod coverage;
mod detect;
mod eval;
mod extra_vars;
mod files;
mod findings;
mod inventory;
mod jinja;
mod logic;
mod project;
mod roles;
pub mod rules;
mod settings;
mod syntax;
mod usage;
mod value;
mod variables;
mod walk;
mod words;
mod world;

use std::collections::BTreeMap;
use std::path::PathBuf;

use bringup_model::{Fault, Finding};
pub use config::config_file;
pub use coverage::{Coverage, Gap, GapKind, TemplatedPath};
pub use detect::is_playbook_or_role;
pub use usage::{Resolution, Usage, VariableRead, VariableWrite};
pub use variables::Layer;
use world::World;

/// Includes nest, and so do the variables that each of them reads.
const STACK_BYTES: usize = 256 << 20;

#[derive(Clone, Debug, Default)]
pub struct AnalysisRequest {
    /// A playbook, or a role's folder.
    pub path: PathBuf,
    /// As `ansible-playbook -i` takes them. With none, `ansible.cfg` may name some.
    pub inventories: Vec<PathBuf>,
    /// As `ansible-playbook -e` takes them: `name=value`, YAML or JSON, or `@file`.
    pub extra_vars: Vec<String>,
    /// Extra variables whose values only the run will have.
    pub opaque_vars: Vec<String>,
}

#[derive(Debug)]
pub struct Analysis {
    /// In the order of execution, then those that need other settings. The last is a note of what was and wasn't analysed.
    pub findings: Vec<Finding>,
    pub coverage: Coverage,
    pub variables: BTreeMap<String, Usage>,
    /// The names that `set_stats` gives, or `None` if some can't be told.
    pub stats: Option<Vec<String>>,
}

pub fn analyse(request: &AnalysisRequest) -> Result<Analysis, Fault> {
    let run = || walk_all(request);
    std::thread::scope(|scope| match std::thread::Builder::new().stack_size(STACK_BYTES).spawn_scoped(scope, run) {
        Ok(thread) => thread.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic)),
        Err(_) => run(),
    })
}

fn walk_all(request: &AnalysisRequest) -> Result<Analysis, Fault> {
    let mut world = World::new(request)?;
    world.walk(&request.path)?;
    // With an inventory, the files hold the settings of a real site.
    let may_vary = !world.has_inventory && world.files.has_settings;
    let mut analysis = world.into_analysis();
    if may_vary && settings::has_skipped_reads(&analysis) {
        let mut world = World::new(request)?;
        world.files.varies_settings = true;
        world.walk(&request.path)?;
        settings::merge(&mut analysis, world.into_analysis());
    }
    Ok(analysis)
}
