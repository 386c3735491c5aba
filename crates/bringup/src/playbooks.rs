//! Ansible playbooks and roles after `-f`.

use std::fs::File;
use std::path::{Path, PathBuf};

use bringup_ansible::{Analysis, AnalysisRequest, analyse, is_playbook_or_role};
use bringup_model::yaml::{self, Dialect};
use bringup_model::{Severity, Source, read_capped};
use bringup_stack::rules::invalid_option::INVALID_OPTION;
use clap::Args;

use crate::arguments::InputFlags;
use crate::failure::{Failure, verdict};
use crate::output::Printer;

#[derive(Args, Clone)]
#[command(next_help_heading = "Ansible (when -f is a playbook or a role)")]
pub(crate) struct PlaybookFlags {
    /// An inventory: a file, a folder, or a comma-separated list of hosts
    #[arg(short, long, value_name = "PATH")]
    inventory: Vec<PathBuf>,
    /// Extra variables: NAME=VALUE, a JSON map, or @FILE
    #[arg(short, long, value_name = "VARS")]
    extra_vars: Vec<String>,
}

fn misuse(message: impl Into<String>, help: &str) -> Failure {
    Failure::cannot_run(INVALID_OPTION.error(message).help(help))
}

/// As a stack file, a helmfile and a manifest are.
fn is_yaml_map(path: &Path) -> bool {
    let source = File::open(path).and_then(read_capped).ok().and_then(|bytes| Source::decode("", &bytes).ok());
    source.is_some_and(|it| {
        yaml::documents(&it, Dialect::Ansible).next().is_some_and(|it| it.is_ok_and(|it| !it.root.entries().is_empty()))
    })
}

impl PlaybookFlags {
    /// One analysis for each playbook or role. There is none if the input is a stack.
    pub(crate) fn analyse(&self, input: &InputFlags) -> Result<Vec<Analysis>, Failure> {
        let is_unused = self.inventory.is_empty() && self.extra_vars.is_empty();
        // A file that is too broken to be recognised is what the flags say, and its own error tells more.
        let is_meant = |path: &PathBuf| is_playbook_or_role(path) || !is_unused && path.is_file() && !is_yaml_map(path);
        if input.paths.is_empty() || !input.paths.iter().all(is_meant) {
            if is_unused || input.paths.iter().any(|path| !path.exists()) {
                return Ok(Vec::new());
            }
            return Err(misuse(
                "`-i` and `-e` need a playbook or a role after `-f`",
                "a stack takes `--env` and `--set`",
            ));
        }
        if input.environment.is_some() || !input.set.is_empty() {
            return Err(misuse("`--env` and `--set` need a stack", "a playbook takes `-i` and `-e`"));
        }
        let listed = self.inventory.iter().filter(|path| !path.to_string_lossy().contains(',')).cloned();
        let mut files = listed.chain(self.extra_vars.iter().filter_map(|it| it.strip_prefix('@')).map(PathBuf::from));
        if let Some(absent) = files.find(|path| !path.exists()) {
            return Err(misuse(
                format!("there is no file `{}`", absent.display()),
                "paths start from the current folder",
            ));
        }
        let (inventories, extra_vars) = (self.inventory.clone(), self.extra_vars.clone());
        let request = AnalysisRequest { inventories, extra_vars, ..AnalysisRequest::default() };
        let analyses =
            input.paths.iter().map(|path| analyse(&AnalysisRequest { path: path.clone(), ..request.clone() }));
        analyses.collect::<Result<_, _>>().map_err(|fault| Failure::of_input(vec![*fault]))
    }
}

pub(crate) fn report(analyses: Vec<Analysis>, threshold: Severity, printer: &Printer) -> Result<(), Failure> {
    let mut findings: Vec<_> = analyses.into_iter().flat_map(|analysis| analysis.findings).collect();
    findings.sort_by_key(|finding| finding.severity);
    printer.findings(&findings);
    verdict(&findings, threshold)
}

/// For the commands that take only a stack.
pub(crate) fn refuse(input: &InputFlags) -> Result<(), Failure> {
    input.paths.iter().find(|path| is_playbook_or_role(path)).map_or(Ok(()), |path| {
        let message = format!(
            "`{}` is an Ansible playbook or role, which only `check` and `vars` accept, and only on its own",
            path.display()
        );
        Err(misuse(message, "to run a playbook, make it an `ansible` component of a stack file"))
    })
}
