use bringup_model::{Component, Finding, count, quoted_list};

use crate::PlanData;

bringup_model::rule! {
    /// One of a component's inputs has become empty, so nothing is pruned from that component.
    ///
    /// ## Why it matters
    /// A failed generator can leave an empty file, and a wrong value can make a chart render nothing. Pruning would
    /// then delete objects that nobody meant to remove, so bringup keeps them, even with `--yes`.
    ///
    /// ## What to do
    /// Restore the input. If it is meant to be empty, remove it or pass `--allow-empty` once.
    pub EMPTY_INPUT = "empty-input"
}

/// The inputs that the inventory doesn't know as empty.
pub(crate) fn newly_empty<'a>(plan: &PlanData, component: &'a Component) -> Vec<&'a String> {
    let known = plan.inventories.own.components.get(&component.name).map(|entry| &entry.empty_inputs);
    let is_new = |input: &&String| !known.is_some_and(|known| known.contains(recorded_name(input)));
    component
        .empty_inputs
        .iter()
        .filter(|_| !plan.options.allows_empty && !plan.options.deletes)
        .filter(is_new)
        .collect()
}

/// The folders of a path depend on where the command is run.
pub(crate) fn recorded_name(input: &str) -> &str {
    input.trim_end_matches('/').rsplit('/').next().unwrap_or(input)
}

pub(crate) fn report(plan: &PlanData, component: &Component, spared: usize) -> Finding {
    let inputs = quoted_list(newly_empty(plan, component));
    EMPTY_INPUT
        .warning(format!("there is nothing in {inputs}, which keeps {} from being pruned", count(spared, "object")))
        .in_component(&component.name)
        .label(component.declared.clone(), "")
        .help("restore it, or pass `--allow-empty` if it is meant to be empty")
}
