use std::collections::BTreeSet;

use bringup_knowledge::Link;
use bringup_model::{
    Apis, FieldPath, Finding, Json, ObjectKey, ObjectPattern, Segment, did_you_mean, kinds, quoted_list,
};
use bringup_plan::resources::containers;
use bringup_plan::supply::Suppliers;
use bringup_plan::{FactSource, Item, ItemId, Presence, Query, Reference, is_always_there};
use serde_json::Value;

use super::Check;
use super::missing_namespace::MISSING_NAMESPACE;
use crate::findings::{Findings, warn_if};
use crate::forecast::Forecast;

bringup_model::rule! {
    /// An object refers to another that is neither in the cluster nor in the stack.
    ///
    /// ## Why it matters
    /// The workload is accepted, but its pods are never created without their ServiceAccount, PriorityClass or
    /// RuntimeClass, and never start without their Secret or ConfigMap.
    ///
    /// Objects that an operator is known to create, such as a Certificate's Secret, count as present. If a hook or an
    /// operator might create the object, or there is no cluster to check, this is a warning.
    ///
    /// ## What to do
    /// Add the object, or correct the name. If a component creates it at run time, say so, and bringup orders the two:
    ///
    /// ```yaml
    /// - name: vault
    ///   provides: [Secret/training/registry]
    /// ```
    pub MISSING_REFERENCE = "missing-reference"
}

pub(super) static CHECK: Check = Check::new(check).reading(wanted);

/// The objects of which a reference needs one. Those that a cluster-wide object names are beside its operator.
fn targets(forecast: &Forecast, item: &Item, reference: &Reference) -> Vec<ObjectKey> {
    let target = &reference.target;
    if target.namespace.is_none() && forecast.plan.apis.preferred(&target.kind).is_some_and(|it| it.namespaced) {
        return forecast
            .plan
            .operand_namespaces(item)
            .iter()
            .map(|it| target.kind.named(Some(it), &target.name))
            .collect();
    }
    vec![target.clone()]
}

fn wanted(forecast: &Forecast) -> Vec<Query> {
    let cluster_wide = forecast.written().filter(|(_, item)| item.namespace().is_none());
    let named = cluster_wide.flat_map(|(_, item)| item.references.iter().flat_map(|it| targets(forecast, item, it)));
    named.filter(|key| key.namespace.is_some()).map(|key| Query::one(&key)).collect()
}

fn check(forecast: &Forecast, findings: &mut Findings) {
    for (id, item) in forecast.written() {
        if findings.has(id, &[&MISSING_NAMESPACE]) {
            continue;
        }
        for reference in item.references.iter().filter(|it| matters(forecast, id, it)) {
            if forecast.plan.provider(reference, id).is_some()
                || forecast.plan.facts.store.get(&reference.target).is_some()
            {
                check_key(forecast, findings, id, reference);
            } else if let Some((target, finding)) = judge(forecast, id, reference) {
                findings.add_by_cause(target.to_string(), id, &reference.path, finding);
            }
        }
    }
}

/// Whether a pod in a custom resource can't do without it.
fn is_for_embedded_pod(forecast: &Forecast, id: ItemId, Reference { path, .. }: &Reference) -> bool {
    let mut pods = forecast.embedded.iter().filter(|it| it.id == id);
    pods.any(|pod| path.0.starts_with(&pod.path("spec").0) && !path.parent().find(&pod.item.body).is_true("optional"))
}

fn matters(forecast: &Forecast, id: ItemId, reference: &Reference) -> bool {
    let (item, Reference { target, path, is_optional }) = (&forecast.plan.items[id], reference);
    let holder = path.parent().find(&item.body);
    let is_switched_off =
        (1..path.0.len()).any(|depth| FieldPath(path.0[..depth].to_vec()).find(&item.body)["enabled"] == false);
    let is_of_other_group = holder.text("group").is_some_and(|group| group != target.kind.group);
    let is_worth_a_warning =
        path.to_string().contains("imagePullSecrets") || path.0.first() == Some(&Segment::Key("roleRef".to_owned()));
    (!is_optional || is_worth_a_warning || is_for_embedded_pod(forecast, id, reference))
        && !(is_always_there(target) || is_switched_off || is_of_other_group || target.kind == kinds::STORAGE_CLASS)
}

fn judge(forecast: &Forecast, id: ItemId, reference: &Reference) -> Option<(ObjectKey, Finding)> {
    let (plan, item) = (forecast.plan, &forecast.plan.items[id]);
    let candidates = targets(forecast, item, reference);
    let presences: Vec<_> = candidates.iter().map(|key| forecast.presence(key)).collect();
    let is_absent = presences.iter().all(|it| matches!(it, Presence::Absent));
    let is_guessed = plan.facts.source != FactSource::Live && !reference.is_optional;
    if presences.iter().any(|it| matches!(it, Presence::Present(_))) || !is_absent && !is_guessed {
        return None;
    }
    let target = candidates.into_iter().next()?;
    if Suppliers(plan).is_told_to_make(&target) {
        return None;
    }
    let provided = plan.facts.platform(&plan.knowledge).into_iter().flat_map(|(_, platform)| &platform.provides);
    if provided.filter_map(|pattern| ObjectPattern::parse(pattern)).any(|pattern| pattern.matches(&target)) {
        return None;
    }
    let doubt = if !is_absent {
        Some("the cluster may have it already".to_owned())
    } else if is_for_embedded_pod(forecast, id, reference) {
        Some("its operator may create it, or remove the reference from the pod".to_owned())
    } else if reference.is_optional {
        Some("the install can go on without it".to_owned())
    } else if is_unmounted(item, &reference.path) {
        Some("no container mounts the volume, so the kubelet may not wait for it".to_owned())
    } else {
        forecast.supplier_of(&target, id)
    };
    let state = if is_absent { "which is not found in the cluster or the stack" } else { "which is not in the stack" };
    let mut finding =
        MISSING_REFERENCE.error(format!("{} needs {target}, {state}", item.key)).help(help(forecast, &target));
    finding.notes.extend(consequence(item, reference).map(str::to_owned));
    Some((target, forecast.downgrade_if_uncertain(id, warn_if(finding, doubt))))
}

fn consequence(item: &Item, reference: &Reference) -> Option<&'static str> {
    let path = reference.path.to_string();
    Some(match &*reference.target.kind.kind {
        "Role" | "ClusterRole" => "the binding grants nothing until the role exists",
        _ if item.template().is_none() || !Apis::is_builtin(&reference.target.kind) => return None,
        "ServiceAccount" | "PriorityClass" | "RuntimeClass" => {
            "admission forbids its pods (FailedCreate), so none will exist"
        }
        _ if path.contains("imagePullSecrets") => "a private image can't be pulled without it",
        "Secret" | "ConfigMap" if path.contains("volumes[") => "its pods will stay in ContainerCreating (FailedMount)",
        "Secret" | "ConfigMap" => "its containers can't start (CreateContainerConfigError)",
        _ => "its pods will stay Pending (FailedScheduling)",
    })
}

fn is_unmounted(item: &Item, path: &FieldPath) -> bool {
    let Some(template) = item.template() else { return false };
    let volumes = template.path("spec.volumes");
    let Some(Segment::Index(index)) = path.0.strip_prefix(volumes.0.as_slice()).and_then(<[_]>::first) else {
        return false;
    };
    let volume = &template.spec["volumes"][index];
    let mut mounts = containers(template.spec).flat_map(|it| it.items("volumeMounts"));
    !volume.has("persistentVolumeClaim") && !mounts.any(|mount| mount["name"] == volume["name"])
}

fn help(forecast: &Forecast, target: &ObjectKey) -> String {
    let plan = forecast.plan;
    if plan.shipped.contains(target) {
        return "it is in a component that `--only` excludes".to_owned();
    }
    if let Some(other) = plan.shipped.iter().find(|key| key.kind == target.kind && key.name == target.name) {
        return format!("the stack has {other}, in another namespace");
    }
    let names = forecast.objects(&target.kind, target.namespace()).into_iter().map(Json::name);
    if let Some(slip) = did_you_mean(&target.name, names) {
        return slip;
    }
    let is_it = |link: &Link| link.kind == target.kind && link.name.as_ref() == Some(&target.name);
    match plan.knowledge.kinds.iter().find(|(_, facts)| facts.produces.iter().any(is_it)) {
        Some((kind, _)) => format!("add it to the stack, or add the {kind} from which an operator creates it"),
        None => "add it to the stack, or list it under the `provides` of the component that creates it".to_owned(),
    }
}

/// A controller may fill in a key later, so a missing one is only a warning.
fn check_key(forecast: &Forecast, findings: &mut Findings, id: ItemId, reference: &Reference) {
    let item = &forecast.plan.items[id];
    let holder = reference.path.parent().find(&item.body);
    let is_readable = forecast.writes(&reference.target) || forecast.plan.facts.source == FactSource::Live;
    let Some(source) = forecast
        .object(&reference.target)
        .filter(|_| is_readable && !reference.is_optional && item.template().is_some())
    else {
        return;
    };
    let copies = [source].into_iter().chain(forecast.plan.facts.store.get(&reference.target));
    let keys: BTreeSet<&String> = copies
        .flat_map(|it| ["data", "stringData", "binaryData"].map(|map| it.entries(map)))
        .flatten()
        .map(|(key, _)| key)
        .collect();
    let named = [holder].into_iter().chain(holder.items("items")).filter_map(|it: &Value| it.text("key"));
    for key in named.filter(|key| !keys.is_empty() && keys.iter().all(|it| it != key)) {
        let finding = MISSING_REFERENCE
            .warning(format!(
                "{} needs the key `{key}` of {}, which has only {}",
                item.key,
                reference.target,
                quoted_list(&keys)
            ))
            .note("unless something adds it, the containers can't start (CreateContainerConfigError or FailedMount)");
        findings.add_by_cause(format!("{} {key}", reference.target), id, reference.path.parent(), finding);
    }
}
