//! What Flux or Argo CD would change and delete, where one of them installs the stack in bringup's place.

mod prune;
mod release;
mod wanted;

use bringup_model::gitops::{Controller, Deployment, HELM_RELEASE};
use bringup_model::{Fault, Json, Role, kinds};
use serde_json::Value;

pub(crate) use self::prune::removal;
use self::release::Recorded;
use crate::dry_run::{DryRun, Effect, Server};
use crate::unchanged::Proof;
use crate::{Change, FactSource, Item, ItemId, PlanData};

const LAST_APPLIED: &str = "kubectl.kubernetes.io/last-applied-configuration";

/// An update that only a dry run can tell.
struct Doubt {
    id: ItemId,
    wanted: Value,
    /// What the controller wrote the last time, if it goes by that to remove fields.
    previous: Value,
}

/// For the items from position `first` on.
pub(crate) async fn changes(plan: &mut PlanData, first: usize, server: &impl Server) -> Result<(), Fault> {
    let recorded = release::compare(plan);
    // Under a CRD that is about to change, the write will meet another schema than its dry run.
    let (crds, others) = (first..plan.items.len()).map(ItemId).partition(|id| plan.items[*id].is(&kinds::CRD));
    for ids in <[Vec<_>; 2]>::from((crds, others)) {
        let doubts: Vec<Doubt> = ids.into_iter().filter_map(|id| assess(plan, id, &recorded)).collect();
        let (doubts, applies): (Vec<_>, Vec<_>) =
            doubts.into_iter().filter_map(|it| dry_run(plan, &it).map(|apply| (it, apply))).unzip();
        for (doubt, answer) in doubts.into_iter().zip(server.dry_run(&applies).await?) {
            take_answer(plan, &doubt, answer);
        }
    }
    Ok(())
}

fn deployment<'a>(plan: &'a PlanData, item: &Item) -> Option<&'a Deployment> {
    plan.stack.deployment_of(&plan.stack.components[item.owner()].name)
}

fn manager(plan: &PlanData, item: &Item) -> &'static str {
    match plan.stack.gitops.as_ref().map(|gitops| gitops.controller) {
        Some(Controller::ArgoCd) => "argocd-controller",
        _ if deployment(plan, item).is_some_and(|it| it.object.is(&HELM_RELEASE)) => "helm-controller",
        _ => "kustomize-controller",
    }
}

fn assess(plan: &mut PlanData, id: ItemId, recorded: &Recorded) -> Option<Doubt> {
    (plan.items[id].controller, plan.items[id].forces) = (Some(manager(plan, &plan.items[id])), true);
    let item = &plan.items[id];
    let live = plan.live(item).filter(|_| item.hook().is_none())?;
    let last_applied =
        || serde_json::from_str(live.annotation(LAST_APPLIED)?).ok().filter(|_| item.manager() == "argocd-controller");
    let previous = recorded.get(&item.key).cloned().or_else(last_applied).unwrap_or_default();
    let wanted = wanted::of(plan, item, live, deployment(plan, item));
    let proof = Proof { live, is_from_snapshot: plan.facts.source == FactSource::Snapshot };
    let is_unchanged = is_left_alone(plan, item)
        || proof.is_unchanged_by(&wanted, item.manager(), true)
            && wanted::without_dropped(live.clone(), &previous, &wanted) == *live;
    plan.items[id].change = if is_unchanged { Change::None } else { Change::Update };
    (!is_unchanged).then_some(Doubt { id, wanted, previous })
}

/// Of an object that exists.
fn is_left_alone(plan: &PlanData, item: &Item) -> bool {
    let deployment = deployment(plan, item).map(|it| &it.object);
    let mark = |key| item.annotation(key).or(item.label(key)).unwrap_or_default().to_lowercase();
    let is_exempt = ["ifnotpresent", "ignore"].contains(&mark("kustomize.toolkit.fluxcd.io/ssa").as_str())
        || mark("kustomize.toolkit.fluxcd.io/reconcile") == "disabled";
    let is_settled = plan.releases.get(&item.owner()).is_some_and(|release| !release.is_changed)
        && deployment.is_none_or(|it| it.at("spec.driftDetection.mode") != "enabled" || item.role == Role::ChartCrd);
    item.role == Role::CreateOnly
        || is_settled
        || is_exempt && item.manager() == "kustomize-controller"
        || deployment.is_some_and(|it| it.is_true("spec.suspend"))
}

fn dry_run(plan: &PlanData, doubt: &Doubt) -> Option<DryRun> {
    let item = &plan.items[doubt.id];
    let has_new_schema = plan.shipped_crd(&item.key.kind).is_some_and(|crd| plan.items[crd].is_written());
    let can_ask = plan.facts.source == FactSource::Live && !has_new_schema;
    let resource = plan.facts.apis.find(&item.key.kind, item.version()).filter(|_| can_ask)?.clone();
    Some(DryRun { resource, body: doubt.wanted.clone(), manager: item.manager(), force: true })
}

fn take_answer(
    plan: &mut PlanData,
    Doubt { id, wanted, previous }: &Doubt,
    answer: Result<Value, bringup_model::ApiError>,
) {
    let item = &plan.items[*id];
    let answer = answer.map(|result| wanted::without_dropped(result, previous, wanted));
    let effect = Effect::of(&answer, wanted, plan.live(item).unwrap_or(&Value::Null));
    let deployment = deployment(plan, item);
    let is_forced = plan.stack.syncs_with(item, "Force")
        || deployment.is_some_and(|it| it.object.is_true("spec.force"))
        || item.annotation("kustomize.toolkit.fluxcd.io/force").is_some_and(|it| it.eq_ignore_ascii_case("enabled"));
    let is_skipped = item.role == Role::ChartCrd && deployment.is_some_and(|it| !it.upgrades_crds());
    let item = &mut plan.items[*id];
    match (effect, answer) {
        (Effect::Nothing, _) => item.change = Change::None,
        (Effect::Invalid, _) if is_forced => item.change = Change::Replace,
        (_, Ok(result)) => item.preview = Some(result),
        (_, Err(error)) => item.refusal = Some(Box::new(error)),
    }
    if is_skipped {
        (item.change, item.refusal) = (Change::None, None);
    }
}
