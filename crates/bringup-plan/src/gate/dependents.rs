//! What garbage collection would take with an object, by `ownerReferences`.

use std::collections::{BTreeMap, BTreeSet};

use bringup_model::{Apis, GroupKind, Json, ObjectKey, kinds};
use serde_json::Value;

use super::{Case, Census, Consequences, Intent, Keep, Purge, Spared, containers, objection, runs_once};
use crate::{PodTemplate, Query};

/// Kinds of which a cluster has very many, and below which there is nothing that should outlive them.
const LEAVES: [&str; 7] =
    ["Pod", "ReplicaSet", "ControllerRevision", "Endpoints", "EndpointSlice", "Lease", "ComponentStatus"];

pub fn deletes_its_claims(live: &Value) -> bool {
    GroupKind::of(live) == kinds::STATEFUL_SET
        && live.at("spec.persistentVolumeClaimRetentionPolicy.whenDeleted") == "Delete"
}

/// Whether a controller may tie new objects of any kind to it.
fn has_controller(case: &Case) -> bool {
    !Apis::is_builtin(&case.key.kind) || case.key.kind == kinds::CRD
}

/// Every kind that the object could own, where that is affordable: once for a whole plan, and in the run for a custom
/// object that planning didn't see. Otherwise the kinds that planning found, and those that hold data.
pub(super) fn wanted(case: &Case) -> Vec<Query> {
    let (plan, kind, namespace) = (case.plan, &case.key.kind, case.key.namespace());
    let found = plan.removal.dependent_kinds.get(case.uid());
    let is_thorough = match case.intent {
        Intent::ReplaceHook | Intent::CleanUpHook if runs_once(kind) => false,
        Intent::ReplaceHook | Intent::CleanUpHook if has_controller(case) => true,
        _ => !plan.removal.is_settled || found.is_none() && has_controller(case),
    };
    let is_inert = [&kinds::ROLE.group, &kinds::VALIDATING_WEBHOOKS.group].contains(&&kind.group)
        || *kind == kinds::SERVICE_ACCOUNT;
    let is_wanted = |other: &GroupKind| {
        let holds_data = *other == kinds::CLAIM || *other == kinds::STATEFUL_SET && has_controller(case);
        is_thorough && containers::is_stored(other) && !(Apis::is_builtin(other) && LEAVES.contains(&&*other.kind))
            || found.is_some_and(|kinds| kinds.contains(other))
            || !is_inert && namespace.is_some() && holds_data
            || has_controller(case) && (holds_data || Purge::of(other).is_some())
    };
    // An owner in a namespace has dependents only there.
    let in_reach = plan.facts.apis.iter().filter(|it| (it.namespaced || namespace.is_none()) && is_wanted(&it.kind));
    in_reach.map(|it| Query::all(&it.kind, namespace)).collect::<BTreeSet<_>>().into_iter().collect()
}

/// A list that is refused stops the deletion where dependents of that kind are known or are to be expected.
pub(super) fn unknown(case: &Case, census: &Census) -> Option<Keep> {
    let may_lose_claims = has_controller(case) && objection::spares_claims(case);
    let found = case.plan.removal.dependent_kinds.get(case.uid()).into_iter().flatten();
    let mut vital = found.chain((may_lose_claims || deletes_its_claims(case.live)).then_some(&kinds::CLAIM));
    vital.find_map(|kind| census.refusal(&Query::all(kind, case.key.namespace()))).cloned().map(Keep::Unreadable)
}

#[derive(Default)]
pub(super) struct Found {
    pub(super) consequences: Consequences,
    pub(super) kinds: BTreeSet<GroupKind>,
}

/// A dependent counts even if it has another owner, since that one may be going at the same moment.
pub(super) fn follow(case: &Case, census: &Census) -> Found {
    let mut found = Found::default();
    let mut going = BTreeSet::from([case.uid()]);
    let mut open = vec![(case.key.clone(), case.live)];
    let mut spared: BTreeMap<&ObjectKey, (&Value, Keep)> = BTreeMap::new();
    while let Some((owner, owner_live)) = open.pop() {
        // The objects of a CRD take their own dependents with them.
        let instances = containers::contents(case.plan, census, &owner).filter(|_| owner.kind == kinds::CRD);
        open.extend(
            instances.filter(|it| going.insert(it.text_or_empty("metadata.uid"))).map(|it| (ObjectKey::of(it), it)),
        );
        for (key, live) in census.owned_by(owner_live.text_or_empty("metadata.uid")) {
            let is_ephemeral = owner.kind == kinds::POD && key.name.starts_with(&format!("{}-", owner.name));
            if live.is_terminating() || is_ephemeral && key.kind == kinds::CLAIM {
                continue;
            }
            found.kinds.insert(key.kind.clone());
            if let Some(reason) =
                objection::to_losing(case, key, live).or_else(|| containers::obstacle(case, census, key))
            {
                let is_of_set = key.kind == kinds::CLAIM && owner.kind == kinds::STATEFUL_SET && owner != *case.key;
                found.consequences.retaining.extend(is_of_set.then(|| owner.clone()));
                spared.insert(key, (live, reason));
            } else if going.insert(live.text_or_empty("metadata.uid")) {
                found.consequences.taken.extend(Purge::of(&key.kind).map(|_| key.clone()));
                open.push((key.clone(), live));
            }
        }
    }
    // Its controller may not have tied the claims to it yet.
    let has_claims_to_spare = objection::spares_claims(case) || spared.keys().any(|key| key.kind == kinds::CLAIM);
    found
        .consequences
        .retaining
        .extend((deletes_its_claims(case.live) && has_claims_to_spare).then(|| case.key.clone()));
    let release = |(key, (live, reason)): (&ObjectKey, (&Value, Keep))| {
        let owners = live.items("metadata.ownerReferences").iter();
        Spared {
            key: key.clone(),
            reason,
            other_owners: owners.filter(|it| !going.contains(it.text_or_empty("uid"))).cloned().collect(),
            resource_version: live.text_or_empty("metadata.resourceVersion").to_owned(),
        }
    };
    found.consequences.spared = spared.into_iter().map(release).collect();
    found
}

/// A workload's pods are not in the census, and it is taken to have some.
pub(super) fn keep_hook_in_place(case: &Case, found: &Found) -> bool {
    let is_workload = Apis::is_builtin(&case.key.kind) && PodTemplate::of(case.live).is_some();
    let is_asked = case.plan.options.recreate.iter().any(|pattern| pattern.matches(case.key));
    !runs_once(&case.key.kind) && !is_asked && (is_workload || !found.kinds.is_empty())
}
