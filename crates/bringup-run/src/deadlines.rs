//! Fails the steps that aren't ready by their deadlines, and names what held them up.

use std::collections::BTreeSet;

use bringup_plan::StepId;

use crate::rules::deadline_missed::DEADLINE_MISSED;
use crate::run::Run;
use crate::state::State;
use crate::work;

pub(crate) fn enforce(run: &mut Run) {
    let schedule = run.schedule.clone();
    let deadlines = schedule.installs().filter_map(|planned| Some((planned.id(), planned.step().deadline?)));
    let late = deadlines.filter(|(step, deadline)| *deadline < run.now && !run.steps[*step].state.is_over());
    let mut chains: Vec<_> = late.map(|(step, deadline)| (run.steps.chain_of_waits(step), deadline)).collect();
    chains.sort_by_key(|(chain, _)| chain.len());
    let mut blamed = BTreeSet::new();
    for (chain, deadline) in chains {
        let (step, root) = (chain[0], chain[chain.len() - 1]);
        if !work::is_read_since(run, root, deadline) {
            continue;
        }
        if run.steps[step].state.is_over() || !blamed.insert(root) {
            run.steps.stop(step, State::HeldBack, run.now);
            continue;
        }
        let mut finding = DEADLINE_MISSED
            .error(format!("{} missed its deadline of {deadline:?}", schedule.describe(step)))
            .help("fix what held it up, or give it a later `deadline`");
        for pair in chain.windows(2) {
            finding =
                finding.note(format!("held up by {}: {}", schedule.describe(pair[1]), why(run, pair[0], pair[1])));
        }
        let reason = run.steps[root].state.reason().unwrap_or_else(|| "it is being applied".to_owned());
        let finding = finding.note(format!("{} isn't ready: {reason}", schedule.describe(root)));
        run.fail(step, [run.locate(step, finding, "")]);
    }
}

fn why(run: &Run, step: StepId, prerequisite: StepId) -> &str {
    let edges = run.schedule.planned(step).into_iter().flat_map(|it| it.plan.graph.edges_into(it.local));
    let mut unmet = edges.filter(|edge| run.steps[edge.from].reached() < Some(edge.reaches));
    unmet
        .find(|edge| edge.from == prerequisite)
        .map_or("it has to be applied before everything else", |edge| &edge.reason)
}
