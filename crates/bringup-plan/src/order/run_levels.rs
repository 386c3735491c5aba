//! On an upgrade, a payload goes level by level. A first install has no such barriers, and couldn't get past them.

use bringup_model::Role;

use super::{Order, wait};
use crate::graph::{Action, Because, StepId, Strength};
use crate::payload::{self, Place};

pub(super) fn order(order: &mut Order) {
    let plan = order.plan;
    for (index, _) in plan.components().filter(|(_, component)| component.is_payload) {
        let places = payload::places(order.applies_of(index).into_iter().map(|(_, id)| (id, &plan.items[id])));
        await_operators(order, &places);
        if payload::is_upgrade(plan, index) {
            add_barriers(order, index, &places);
        }
    }
}

fn await_operators(order: &mut Order, places: &[Place]) {
    let reports =
        wait(Because::Operator, "the status is reported by the operator").for_readiness().with(Strength::Convention);
    for awaited in places.iter().filter(|place| place.item.role == Role::Awaited) {
        for operator in places.iter().filter(|it| it.chain == awaited.chain && it.item.template().is_some()) {
            order.link_items(operator.id, awaited.id, &reports);
        }
    }
}

fn add_barriers(order: &mut Order, component: usize, places: &[Place]) {
    let part =
        wait(Because::RunLevel, "a run level is finished only when all of its objects are").with(Strength::Convention);
    let follows = wait(Because::RunLevel, "an upgrade finishes each run level before the next");
    let stages: Vec<&[Place]> = places.chunk_by(|a, b| a.stage == b.stage).collect();
    let mut previous: Option<StepId> = None;
    for pair in stages.windows(2) {
        let barrier = order.add_step(Action::Barrier { level: pair[0][0].stage_name().to_owned() }, component);
        previous.replace(barrier).into_iter().for_each(|previous| order.link(previous, barrier, &follows));
        for place in pair[0] {
            order.link(order.item_steps[place.id.0][0], barrier, &part);
        }
        for place in pair[1] {
            order.link_to_item(barrier, place.id, &follows.clone().with(Strength::Convention));
        }
    }
}
