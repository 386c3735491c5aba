//! Asks before anything is deleted or disrupted.

use std::collections::BTreeSet;
use std::io::IsTerminal;

use bringup_cluster::Cluster;
use bringup_model::{ObjectKey, count, quoted_list};
use bringup_plan::Plan;
use bringup_plan::inventory::ReleaseName;
use bringup_plan::removal::Removal;
use bringup_stack::rules::consent_needed::CONSENT_NEEDED;
use tokio::task::block_in_place;

use crate::failure::Failure;
use crate::output::{Printer, removal};

/// Asks each question at the terminal. Without one, the failure names the flags that stand for a yes.
fn ask(printer: &Printer, questions: &[(String, &str)]) -> Result<(), Failure> {
    if !(questions.is_empty() || std::io::stdin().is_terminal() && std::io::stderr().is_terminal()) {
        let flags = quoted_list(questions.iter().map(|(_, flag)| flag));
        let mut finding =
            CONSENT_NEEDED.error(format!("this needs {flags}, since there is no terminal to ask for confirmation"));
        finding.notes.extend(questions.iter().map(|(question, _)| format!("the question is: {question}")));
        return Err(Failure::cannot_run(finding.help(format!("if the answer is yes, pass {flags}"))));
    }
    questions.iter().try_for_each(|(question, _)| {
        match block_in_place(|| printer.prompt(&format!("{question} [y/N] "))).trim().to_lowercase().as_str() {
            "y" | "yes" => Ok(()),
            _ => Err(Failure::cannot_run(CONSENT_NEEDED.error("cancelled, since the answer was not yes"))),
        }
    })
}

#[derive(PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Subject {
    /// With the number of other objects that it holds.
    Deletion(ObjectKey, Option<usize>),
    Uninstall(ReleaseName),
    DeleteHook(ObjectKey),
    Kept(ObjectKey),
    Disruption(ObjectKey),
}

fn subjects_of(removal: &Removal) -> Vec<Subject> {
    let objects = removal.objects.iter().map(|it| Subject::Deletion(it.key.clone(), it.dependents));
    let taken = removal.objects.iter().flat_map(|it| &it.takes).map(|key| Subject::Deletion(key.clone(), None));
    let releases = removal.releases.iter().map(|it| Subject::Uninstall(it.release.clone()));
    let hooks = removal.hooks.iter().map(|it| Subject::DeleteHook(it.key.clone()));
    objects.chain(taken).chain(releases).chain(hooks).collect()
}

/// What the user has agreed to in this run. A later stage asks only if it adds to that.
#[derive(Default)]
pub(crate) struct Consent {
    pub(crate) to_delete: bool,
    pub(crate) to_disrupt: bool,
    pub(crate) shown: BTreeSet<Subject>,
}

impl Consent {
    /// Says whether any of them is new.
    fn take_in(&mut self, subjects: impl IntoIterator<Item = Subject>) -> bool {
        let before = self.shown.len();
        self.shown.extend(subjects);
        self.shown.len() > before
    }

    pub(crate) fn obtain(&mut self, plan: &Plan, cluster: &Cluster, printer: &Printer) -> Result<(), Failure> {
        let removes = self.take_in(subjects_of(&plan.removal));
        let keeps = self.take_in(plan.removal.kept.iter().map(|it| Subject::Kept(it.key.clone())));
        let disrupts = self.take_in(plan.disruptions().into_iter().map(|it| Subject::Disruption(it.key)));
        let lines =
            [(removes || keeps).then(|| removal::lines(plan)), disrupts.then(|| removal::disruption_lines(plan))];
        lines.iter().flatten().flatten().for_each(|line| printer.say(line));
        if removes || keeps || disrupts {
            printer.event("planned", removal::shape(plan));
        }
        let mut questions = Vec::new();
        if removes && !self.to_delete {
            questions.push((format!("Delete these from {cluster}?"), "--yes"));
        }
        // Whoever deletes a stack means to stop what runs on it.
        if disrupts && !plan.options.deletes && !self.to_disrupt {
            questions.push((format!("Evict these workloads on {cluster}?"), "--allow-disruption"));
        }
        ask(printer, &questions)
    }

    pub(crate) fn obtain_for_nodes(&self, removals: usize, printer: &Printer) -> Result<(), Failure> {
        let question = format!("Take {} off OpenCHAMI's boot list?", count(removals, "node"));
        if removals == 0 || self.to_delete { Ok(()) } else { ask(printer, &[(question, "--yes")]) }
    }
}
