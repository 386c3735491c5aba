//! What a controller would delete: all that a deployment's status lists and the repository no longer has.

use std::collections::BTreeSet;

use bringup_model::gitops::{APPLICATION, APPLICATION_SET, Coverage, HELM_RELEASE, KUSTOMIZATION, asks_for};
use bringup_model::{Fault, GroupKind, Json, ObjectKey, kinds};
use serde_json::Value;

use crate::dry_run::Server;
use crate::gate::{Keep, asks_to_stay};
use crate::inventory::ReleaseName;
use crate::plan::removal::{Doomed, Kept, Tier, Uninstall, Wave};
use crate::{PlanData, release, wanted};

/// A deployment that may have objects to delete.
struct Holder {
    key: ObjectKey,
    component: String,
    /// As the repository has it. `None` if it is deleted itself.
    body: Option<Value>,
}

pub(crate) async fn removal(plan: &mut PlanData, server: &impl Server) -> Result<(), Fault> {
    let deployments = plan.stack.deployments();
    let mut seen: BTreeSet<ObjectKey> = plan.items.iter().map(|(_, item)| plan.recorded_key(item)).collect();
    seen.extend(plan.shipped.iter().chain(deployments.iter().map(|it| &it.object.key)).cloned());
    let mut holders = Vec::new();
    for deployment in
        deployments.iter().filter(|it| it.coverage <= Coverage::Approximate && !it.object.is_true("spec.suspend"))
    {
        let (object, component) =
            (&deployment.object, deployment.components.first().unwrap_or(&deployment.object.component));
        let index =
            plan.stack.components.iter().position(|it| it.name == *component).filter(|_| object.is(&HELM_RELEASE));
        let is_due = index.and_then(|index| plan.releases.get(&index)).is_none_or(|release| release.is_changed);
        if is_due && (plan.options.only.is_empty() || plan.options.only.contains(component)) {
            holders.push(Holder {
                key: object.key.clone(),
                component: component.clone(),
                body: Some(object.body.clone()),
            });
        }
    }
    while !holders.is_empty() {
        read(plan, holders.iter().map(|holder| &holder.key), server).await?;
        let releases = holders.iter().filter_map(|holder| release_of(plan.facts.store.get(&holder.key)?));
        server.read(releases.map(|it| release::query(&it.namespace, &it.name)).collect(), &mut plan.facts).await?;
        let listed = holders.iter().flat_map(|holder| contents(plan, holder).into_iter().map(move |key| (holder, key)));
        let leaving: Vec<_> = listed.filter(|(_, key)| seen.insert(key.clone())).collect();
        read(plan, leaving.iter().map(|(_, key)| key), server).await?;
        holders = leaving.into_iter().filter_map(|(holder, key)| judge(plan, holder, key)).collect();
    }
    plan.removal.is_settled = true;
    Ok(())
}

async fn read(plan: &mut PlanData, keys: impl Iterator<Item = &ObjectKey>, server: &impl Server) -> Result<(), Fault> {
    let queries = wanted::batched(keys.map(|key| (key.clone(), None)).collect(), &plan.facts);
    server.read(queries, &mut plan.facts).await
}

/// By the namespace of its records.
fn release_of(live: &Value) -> Option<ReleaseName> {
    let name = live.items("status.history").first().filter(|_| GroupKind::of(live) == HELM_RELEASE)?.text("name")?;
    Some(ReleaseName { namespace: live.text("status.storageNamespace")?.to_owned(), name: name.to_owned() })
}

fn contents(plan: &PlanData, holder: &Holder) -> Vec<ObjectKey> {
    let Some(live) = plan.facts.store.get(&holder.key) else { return Vec::new() };
    if let Some(name) = release_of(live) {
        let record = release::deployed(&plan.facts, &name.namespace, &name.name).and_then(release::decode);
        let objects =
            record.and_then(|record| release::placed_objects(&record, record.text_or_empty("namespace"), &plan.apis));
        return objects.into_iter().flatten().filter(|it| it.hook().is_none()).map(|it| it.key).collect();
    }
    let of_flux = live.items("status.inventory.entries").iter().filter_map(|entry| parse_id(entry.text("id")?));
    let of_argo_cd = live.items("status.resources").iter().filter(|it| !it.is_true("hook")).map(|it| {
        GroupKind::new(it.text_or_empty("group"), it.text_or_empty("kind"))
            .named(it.text("namespace"), it.text_or_empty("name"))
    });
    of_flux.chain(of_argo_cd).collect()
}

/// `namespace_name_group_kind`, where two underscores stand for a colon in the name.
fn parse_id(id: &str) -> Option<ObjectKey> {
    let (namespace, rest) = id.split_once('_')?;
    let (rest, kind) = rest.rsplit_once('_')?;
    let (name, group) = rest.rsplit_once('_')?;
    Some(GroupKind::new(group, kind).named(Some(namespace).filter(|it| !it.is_empty()), &name.replace("__", ":")))
}

/// Adds the object to the removal, and gives it back if it is a deployment that goes.
fn judge(plan: &mut PlanData, holder: &Holder, key: ObjectKey) -> Option<Holder> {
    let component = holder.component.clone();
    let (reason, release) = match plan.facts.read(&key) {
        Ok(live) => (objection(holder, plan.facts.store.get(&holder.key)?, live?), live.and_then(|it| release_of(it))),
        Err(error) => (Some(Keep::Unreadable(error.message.clone())), None),
    };
    if let Some(reason) = reason {
        plan.removal.kept.push(Kept { key, component, reason });
        return None;
    }
    plan.removal.releases.extend(release.map(|release| Uninstall { component: component.clone(), release }));
    let (wave, dependents, finalized, takes) = (Wave { tier: Tier::Workloads, round: 0 }, None, Vec::new(), Vec::new());
    plan.removal.objects.push(Doomed {
        key: key.clone(),
        component: component.clone(),
        wave,
        dependents,
        finalized,
        takes,
    });
    let is_deployment = [&KUSTOMIZATION, &HELM_RELEASE, &APPLICATION, &APPLICATION_SET].contains(&&key.kind);
    is_deployment.then_some(Holder { key, component, body: None })
}

fn objection(holder: &Holder, live_holder: &Value, live: &Value) -> Option<Keep> {
    let (kind, own, is_deleted) =
        (&holder.key.kind, holder.body.as_ref().unwrap_or(live_holder), holder.body.is_none());
    let mark = |key| live.annotation(key).or(live.label(key)).is_some_and(|it| it.eq_ignore_ascii_case("disabled"));
    let reason = if *kind == HELM_RELEASE {
        return asks_to_stay(live).then_some(Keep::Policy);
    } else if *kind == KUSTOMIZATION {
        match own.text("spec.deletionPolicy").filter(|_| is_deleted) {
            _ if mark("kustomize.toolkit.fluxcd.io/prune") || mark("kustomize.toolkit.fluxcd.io/reconcile") => {
                "marked so that Flux doesn't prune it"
            }
            Some("Orphan") => "orphaned by the `deletionPolicy` of its Kustomization",
            None | Some("MirrorPrune") if !own.is_true("spec.prune") => "left by a Kustomization without `prune`",
            _ => return None,
        }
    } else if *kind == APPLICATION_SET {
        let policy = own.text("spec.syncPolicy.applicationsSync").filter(|_| !is_deleted);
        policy.filter(|it| ["create-only", "create-update"].contains(it)).map(|_| "left by `applicationsSync`")?
    } else {
        let cascades =
            own.texts("metadata.finalizers").any(|it| it.starts_with("resources-finalizer.argocd.argoproj.io"));
        match is_deleted {
            _ if GroupKind::of(live) == kinds::CRD => "a CRD, which Argo CD never deletes",
            true if !cascades => "left by an Application without the resources finalizer",
            true if asks_for(live, "Delete=false") || asks_to_stay(live) => "marked so that Argo CD doesn't prune it",
            false if asks_for(live, "Prune=false") => "marked so that Argo CD doesn't prune it",
            false if !own.is_true("spec.syncPolicy.automated.prune") => "left until someone syncs with pruning",
            _ => return None,
        }
    };
    Some(Keep::NotPruned(reason))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn fluxs_inventory_is_read() {
        assert_eq!(parse_id("gpu_driver_apps_DaemonSet"), Some(kinds::DAEMON_SET.named(Some("gpu"), "driver")));
        assert_eq!(parse_id("_gpu__Namespace"), Some(kinds::NAMESPACE.named(None, "gpu")));
        let role = kinds::CLUSTER_ROLE.named(None, "gpu:reader");
        assert_eq!(parse_id("_gpu__reader_rbac.authorization.k8s.io_ClusterRole"), Some(role));
    }
}
