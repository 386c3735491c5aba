use bringup_model::Finding;

use crate::{Because, Edge, PlanData};

bringup_model::rule! {
    /// Objects or components depend on each other in a cycle.
    ///
    /// ## Why it matters
    /// None of them can start. bringup has already dropped any optional ordering, so each dependency that is listed is
    /// a real requirement or a `needs` entry.
    ///
    /// ## What to do
    /// Remove a `needs` entry from the cycle, since bringup infers most dependencies from the objects. Otherwise move
    /// one object to another component, or mark one reference `optional`.
    pub DEPENDENCY_CYCLE = "dependency-cycle"
}

/// The plan has the graph's steps, and `cycle` has its edges in the order of time.
pub(crate) fn report(plan: &PlanData, cycle: &[Edge]) -> Finding {
    let mut finding = DEPENDENCY_CYCLE.error("these steps wait for each other in a cycle, so none can start");
    for edge in cycle.iter().rev() {
        finding =
            finding.note(format!("{} waits for {}: {}", plan.describe(edge.to), plan.describe(edge.from), edge.reason));
        let component = &plan.stack.components[plan.graph[edge.to].component];
        let needed = &plan.stack.components[plan.graph[edge.from].component].name;
        finding = match (edge.because, plan.graph[edge.to].item()) {
            (Because::Needs, _) => {
                let entry = component.needs.iter().find(|entry| entry.value == *needed);
                finding
                    .label(entry.map(|entry| entry.span.clone()), "")
                    .help("remove one of the `needs` entries in the cycle")
            }
            (_, Some(item)) => finding.at(&plan.items[item], "", ""),
            _ => finding,
        };
    }
    finding
}
