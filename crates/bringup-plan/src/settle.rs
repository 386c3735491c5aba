//! Settles each item's change, by a dry run where the live object alone doesn't tell.

use std::collections::BTreeMap;

use bringup_model::{Fault, Finding, Json, kinds};
use serde_json::Value;

use crate::change::{self, Doubt, Effects};
use crate::dry_run::{DryRun, Effect, Server};
use crate::{Change, FactSource, Item, ItemId, Live, PlanData, ownership};

/// For the items from position `first` on.
pub(crate) async fn changes(plan: &mut PlanData, first: usize, server: &impl Server) -> Result<(), Fault> {
    let mark = plan.inventories.mark();
    for id in (first..plan.items.len()).map(ItemId) {
        plan.items[id].mark = ownership::mark_for(plan, &plan.items[id], &mark);
    }
    let can_ask = plan.facts.source == FactSource::Live && !plan.options.deletes;
    let start =
        |id| (id, if can_ask && plan.is_selected(&plan.items[id]) { Effects::default() } else { Effects::UNKNOWN });
    let mut open: BTreeMap<ItemId, Effects> = (first..plan.items.len()).map(ItemId).map(start).collect();
    let would_stall = !plan.missing_admission_crds().is_empty();
    while !open.is_empty() {
        let doubts = assess(plan, &mut open);
        let (mut asked, mut applies) = (Vec::new(), Vec::new());
        for (id, doubt, apply) in doubts {
            let item = &plan.items[id];
            // Under a CRD that is about to change, the write will meet another schema than its dry run.
            let crd = plan.shipped_crd(&item.key.kind).filter(|_| doubt == Doubt::Write && !item.is(&kinds::CRD));
            if crd.is_some_and(|crd| open.contains_key(&crd)) {
                continue;
            }
            let has_new_schema =
                crd.map(|crd| &plan.items[crd]).is_some_and(|it| it.is_written() && plan.is_selected(it));
            open.entry(id).or_default().set(doubt, Effect::Unknown);
            if let Some(apply) = apply.filter(|_| !has_new_schema && (!would_stall || item.namespace().is_none())) {
                asked.push((id, doubt));
                applies.push(apply);
            }
        }
        let answers = server.dry_run(&applies).await?;
        for (((id, doubt), apply), answer) in asked.into_iter().zip(applies).zip(answers) {
            let live = plan.live(&plan.items[id]).unwrap_or(&Value::Null);
            open.entry(id).or_default().set(doubt, Effect::of(&answer, &apply.body, live));
            match answer {
                _ if doubt == Doubt::Content => {}
                Ok(result) => plan.items[id].preview = Some(result),
                Err(error) => plan.items[id].refusal = Some(Box::new(error)),
            }
        }
    }
    Ok(())
}

/// Closes the items that can be told by now, and says what is in doubt about the others.
fn assess(plan: &mut PlanData, open: &mut BTreeMap<ItemId, Effects>) -> Vec<(ItemId, Doubt, Option<DryRun>)> {
    let mut doubts = Vec::new();
    open.retain(|id, effects| {
        let item = &plan.items[*id];
        let live = plan.facts.store.live(&item.key).map(Live::peek);
        match change::assess(plan, item, live.as_deref(), *effects) {
            Ok(assessment) => {
                let findings = follow(&mut plan.items[*id], assessment);
                plan.findings.extend(findings);
                false
            }
            Err(question) => {
                let resource = plan.facts.apis.find(&item.key.kind, item.version()).cloned();
                doubts.push((*id, question.doubt, resource.map(|resource| question.into_dry_run(item, resource))));
                true
            }
        }
    });
    doubts
}

fn follow(item: &mut Item, assessment: change::Assessment) -> Vec<Finding> {
    if assessment.change != Change::Update {
        (item.preview, item.refusal) = (None, None);
    }
    item.follow(assessment)
}
