//! Priorities and deadlines.

use std::time::Duration;

use bringup_model::{Apis, kinds};

use super::Order;
use crate::graph::Step;
use crate::status::is_ready_when_stored;
use crate::{Change, PlanData};

const WRITE: Duration = Duration::from_millis(20);
const CRD: Duration = Duration::from_millis(200);
const POD_START: Duration = Duration::from_secs(10);
/// An operator that sets up nodes starts its DaemonSets one after another, and one of them may build a driver.
const NODE_SETUP: Duration = Duration::from_mins(1);
/// Longer than any chain of guessed costs.
const FAVOUR: Duration = Duration::from_hours(24);

pub(super) fn assign(order: &mut Order) {
    let plan = order.plan;
    let admission_crds = plan.missing_admission_crds();
    let mut head_starts = Vec::new();
    for step in &mut order.graph.steps {
        let component = &plan.stack.components[step.component];
        let key = step.item().map(|item| &plan.items[item].key);
        let deadlines = component.deadlines.iter().filter(|it| key.is_some_and(|key| it.value.0.matches(key)));
        step.deadline = deadlines.map(|it| it.value.1).min();
        let is_critical = component.critical.iter().any(|it| key.is_some_and(|key| it.value.matches(key)));
        let for_deadline = step.deadline.map(|deadline| FAVOUR + FAVOUR.saturating_sub(deadline));
        let stalls = key.is_some_and(|key| plan.knowledge.admission_stalls.contains_key(&key.name));
        head_starts.push(match step.item().filter(|item| admission_crds.contains(item)) {
            Some(_) if stalls => FAVOUR * 5,
            Some(_) => FAVOUR * 4,
            None if is_critical => FAVOUR * 3,
            None => for_deadline.unwrap_or_default(),
        });
    }
    let costs: Vec<_> = order.graph.steps.iter().map(|step| cost(plan, step)).collect();
    order.graph.prioritise(&costs, &head_starts);
}

fn cost(plan: &PlanData, step: &Step) -> Duration {
    let Some(item) = step.item().map(|item| &plan.items[item]).filter(|item| item.change != Change::None) else {
        return WRITE;
    };
    let kind = &item.key.kind;
    if item.is(&kinds::CRD) {
        CRD
    } else if item.template().is_some_and(|template| template.starts_pods()) {
        POD_START
    } else if Apis::is_builtin(kind) || is_ready_when_stored(&item.body, &plan.knowledge, plan.crd(kind)) {
        WRITE
    } else if plan.knowledge.kind(kind).and_then(|facts| facts.ready.as_ref()?.daemon_sets()).is_some() {
        NODE_SETUP
    } else if plan.knowledge.kind(kind).is_some_and(|facts| facts.operand_priority_class.is_some()) {
        POD_START
    } else {
        CRD
    }
}
