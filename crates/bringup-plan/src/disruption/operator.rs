//! Which versions of a kind's operator run, before and after the plan.

use bringup_knowledge::OperatorFacts;
use bringup_model::{GroupKind, Json, Version, kinds};
use serde_json::Value;

use crate::{Item, PlanData, SUBSCRIPTION};

const POD_SPEC: &str = "spec.template.spec";

#[derive(Default)]
pub(super) struct Operator<'a> {
    /// `None` unless every version is known.
    pub(super) lowest_version: Option<Version>,
    pub(super) upgrade: Option<Upgrade<'a>>,
}

/// A change of the operator that is not known to be a mere patch release.
#[derive(Clone, Copy)]
pub(super) struct Upgrade<'a> {
    pub(super) by: &'a Item,
    pub(super) from: &'a str,
    pub(super) to: &'a str,
}

impl<'a> Operator<'a> {
    pub(super) fn of(plan: &'a PlanData, kind: &GroupKind) -> Self {
        let Some((_, facts)) = plan.knowledge.operator_of(kind) else { return Self::default() };
        let runs = |workload: &&Value| facts.runs_in(workload.at(POD_SPEC));
        let written = |kind| plan.items.of_kind(kind).map(|(_, item)| item).filter(|item| item.is_written());
        let live = plan.facts.store.list(&kinds::DEPLOYMENT, None).filter(runs);
        let before = live.map(|it| facts.version_in(it)).min().flatten();
        let after = written(&kinds::DEPLOYMENT).map(|item| &item.body).filter(runs).map(|it| facts.version_in(it));
        let by_olm = written(&SUBSCRIPTION).find_map(|item| of_subscription(facts, item, plan.live(item)?));
        Self {
            lowest_version: after.fold(before, Option::min).filter(|_| by_olm.is_none()),
            upgrade: by_olm
                .or_else(|| written(&kinds::DEPLOYMENT).find_map(|item| of_deployment(facts, item, plan.live(item)?))),
        }
    }
}

fn of_deployment<'a>(facts: &OperatorFacts, by: &'a Item, live: &'a Value) -> Option<Upgrade<'a>> {
    // A mirror changes all but the last part.
    let name = |workload: &'a Value| facts.image_in(workload.at(POD_SPEC))?.rsplit('/').next();
    let (from, to) = (name(live)?, name(&by.body)?);
    let [old, new] = [live, &by.body].map(|it| facts.version_in(it).map(|version| (version.major, version.minor)));
    (from != to && (old.is_none() || old != new)).then_some(Upgrade { by, from, to })
}

fn of_subscription<'a>(facts: &OperatorFacts, by: &'a Item, live: &'a Value) -> Option<Upgrade<'a>> {
    let changed = |field| Some((live.text(field)?, by.text(field)?)).filter(|(from, to)| from != to);
    let pinned = || live.text("status.installedCSV").zip(by.text("spec.startingCSV"));
    let repinned = || pinned().filter(|(from, to)| from != to && live.text("spec.startingCSV") != Some(to));
    let (from, to) = changed("spec.channel").or_else(repinned)?;
    facts.packages.iter().any(|package| by.at("spec.name") == package).then_some(Upgrade { by, from, to })
}
