//! Asks before anything is deleted or disrupted.

use std::collections::BTreeSet;
use std::io::IsTerminal;

use bringup_cluster::Cluster;
use bringup_plan::Plan;
use tokio::task::block_in_place;

use crate::failure::Failure;
use crate::output::{Printer, removal};
use crate::rules::consent_needed::CONSENT_NEEDED;

/// Asks at the terminal. Without one, the failure names the flag that stands for a yes.
fn ask(printer: &Printer, question: &str, flag: &str) -> Result<(), Failure> {
    if !std::io::stdin().is_terminal() || !std::io::stderr().is_terminal() {
        let finding = CONSENT_NEEDED.error(format!("this needs `{flag}`, since there is no terminal to ask at"));
        return Err(Failure::cannot_run(finding.note(format!("the question is: {question}"))));
    }
    match block_in_place(|| printer.prompt(&format!("{question} [y/N] "))).trim().to_lowercase().as_str() {
        "y" | "yes" => Ok(()),
        _ => Err(Failure::cannot_run(CONSENT_NEEDED.error("cancelled, since the answer was not yes"))),
    }
}

/// What the user has agreed to in this run. A later stage asks only if it adds to that.
#[derive(Default)]
pub(crate) struct Consent {
    pub(crate) to_delete: bool,
    pub(crate) to_disrupt: bool,
    pub(crate) shown: BTreeSet<String>,
}

impl Consent {
    pub(crate) fn obtain(&mut self, plan: &Plan, cluster: &Cluster, printer: &Printer) -> Result<(), Failure> {
        let mut show = |lines: Vec<String>| {
            let is_new = lines.iter().any(|line| !self.shown.contains(line));
            if is_new {
                lines.iter().for_each(|line| printer.say(line));
                self.shown.extend(lines);
            }
            is_new
        };
        let (removes, disrupts) = (show(removal::lines(plan)), show(removal::disruption_lines(plan)));
        if removes || disrupts {
            printer.event("planned", removal::shape(plan));
        }
        if removes && !plan.removal.is_empty() && !self.to_delete {
            ask(printer, &format!("Delete these from {cluster}?"), "--yes")?;
        }
        // Whoever deletes a stack means to stop what runs on it.
        if disrupts && !plan.options.deletes && !self.to_disrupt {
            ask(printer, &format!("Evict these workloads on {cluster}?"), "--allow-disruption")?;
        }
        Ok(())
    }
}
