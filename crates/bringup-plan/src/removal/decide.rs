//! Judges each candidate by the live object.

use std::collections::BTreeMap;

use bringup_model::{Json, Object, ObjectKey, kinds};
use serde_json::Value;

use super::candidates::{Candidate, asks_to_stay};
use super::{Candidates, Doomed, Keep, Kept, Purge, Removal, contents, may_hold_key, waves};
use crate::olm::CSV;
use crate::rules::owned_by_another_tool;
use crate::{Plan, Presence, Query, SUBSCRIPTION, is_always_there, references, wanted};

impl Candidates {
    /// What must be read before [`Candidates::settle`]. The answers may call for more, so ask until nothing is new.
    pub fn wanted(&mut self, plan: &Plan) -> Vec<Query> {
        self.add_operators(plan);
        let mut queries = wanted::batched(self.objects.keys().map(|key| (key.clone(), None)).collect(), &plan.facts);
        for (key, candidate) in &self.objects {
            if let Some(live) = plan.facts.store.get(key).filter(|it| self.reason(plan, key, candidate, it).is_none()) {
                queries.extend(contents::wanted(plan, live));
            }
        }
        // The readiness and the order of a hook depend on what it names.
        let named = self.hooks.iter().flat_map(|hook| references(&hook.body, &plan.knowledge, &plan.apis));
        queries.extend(wanted::batched(named.map(|it| (it.target, None)).collect(), &plan.facts));
        queries
    }

    /// OLM leaves an operator running when its Subscription is deleted.
    fn add_operators(&mut self, plan: &Plan) {
        let mut operators = Vec::new();
        for (key, candidate) in self.objects.iter().filter(|(key, _)| key.kind == SUBSCRIPTION) {
            let live = plan.facts.store.get(key).filter(|live| self.reason(plan, key, candidate, live).is_none());
            let Some(live) = live else { continue };
            let is_successor =
                |other: &Value| other.namespace() == key.namespace() && other.at("spec.name") == live.at("spec.name");
            let mut shipped = plan.items.of_kind(&SUBSCRIPTION).filter(|(_, it)| self.staying.contains(&it.key));
            if !shipped.any(|(_, other)| is_successor(&other.body)) {
                operators.extend(operators_of(live).map(|operator| (operator, candidate.component.clone())));
            }
        }
        for (key, component) in operators {
            self.objects.entry(key).or_insert(Candidate { component, is_hook: false, asks_to_stay: false });
        }
    }

    /// Why a live object is not deleted, apart from what it holds.
    fn reason(&self, plan: &Plan, key: &ObjectKey, candidate: &Candidate, live: &Value) -> Option<Keep> {
        let options = &plan.options;
        let subscriptions = plan.facts.store.list(&SUBSCRIPTION, key.namespace()).filter(|_| key.kind == CSV);
        let mut subscribers = subscriptions.filter(|it| operators_of(it).any(|operator| operator == *key));
        if let Some(stack) = plan.inventories.other_with(key) {
            Some(Keep::OtherStack(stack.clone()))
        } else if let Some(user) = subscribers.find(|it| !self.objects.contains_key(&ObjectKey::of(it))) {
            Some(Keep::Holds(ObjectKey::of(user)))
        } else if let Some(owner) = owned_by_another_tool::holder(plan, live).filter(|_| key.kind != CSV) {
            Some(Keep::OtherOwner(owner))
        } else if candidate.asks_to_stay || asks_to_stay(live) {
            Some(Keep::Policy)
        } else if options.keeps_leftovers {
            Some(Keep::NoPrune)
        } else if !options.deletes && plan.stack.name.is_none() {
            Some(Keep::Unnamed)
        } else if candidate.is_hook && may_hold_key(&key.kind) && !options.purges.contains(&Purge::Claims) {
            Some(Keep::MayHoldKey)
        } else {
            Purge::of(&key.kind).filter(|purge| !options.purges.contains(purge)).map(Keep::NotPurged)
        }
    }

    /// Gives the plan its removal.
    pub fn settle(self, plan: &mut Plan) {
        let mut removal = Removal { keeps_keys: !plan.options.purges.contains(&Purge::Claims), ..Removal::default() };
        let mut doomed: BTreeMap<&ObjectKey, &Value> = BTreeMap::new();
        for (key, candidate) in self.objects.iter().filter(|(key, _)| !is_always_there(key)) {
            let reason = match presence(plan, key) {
                Ok(None) => continue,
                _ if candidate.is_hook && plan.keeps_component(&candidate.component) => {
                    removal.old_hooks.push(key.clone());
                    continue;
                }
                Ok(Some(live)) => self.reason(plan, key, candidate, live),
                Err(reason) => Some(Keep::Unreadable(reason)),
            };
            match reason {
                Some(reason) => {
                    removal.kept.push(Kept { key: key.clone(), component: candidate.component.clone(), reason });
                }
                None => doomed.extend(plan.facts.store.get(key).map(|live| (key, live))),
            }
        }
        // A key doesn't hold its namespace back, as the claim that it opens does.
        let mut keys: Vec<_> = removal.kept.extract_if(.., |it| it.reason == Keep::MayHoldKey).collect();
        let held: Vec<_> = doomed
            .iter()
            .filter(|(key, _)| key.kind == kinds::CRD || key.kind == kinds::NAMESPACE)
            .filter_map(|(key, live)| {
                Some((*key, contents::obstacle(plan, live, &self.staying, &removal.kept, &doomed)?))
            })
            .collect();
        for (key, reason) in held {
            doomed.remove(key);
            removal.kept.push(Kept { key: key.clone(), component: self.objects[key].component.clone(), reason });
        }
        keys.retain(|it| !doomed.contains_key(&kinds::NAMESPACE.named(None, it.key.namespace().unwrap_or_default())));
        removal.kept.append(&mut keys);
        for ((key, live), wave) in doomed.iter().zip(waves::assign(plan, &self, &doomed)) {
            let (dependents, finalized) = contents::dependents(plan, live, &doomed).unzip();
            removal.objects.push(Doomed {
                key: (*key).clone(),
                component: self.objects[*key].component.clone(),
                wave,
                dependents,
                finalized: finalized.unwrap_or_default(),
            });
        }
        removal.objects.sort_by_key(|it| it.wave);
        if !plan.options.keeps_leftovers {
            removal.releases = self.releases;
            // Nothing can be created in a namespace that is gone, or on its way out.
            let is_open = |name: &str| {
                !matches!(plan.facts.namespace(name), Presence::Absent)
                    && !plan.facts.store.get(&kinds::NAMESPACE.named(None, name)).is_some_and(Json::is_terminating)
            };
            let runs = |hook: &&Object| !plan.options.skips_delete_hooks && hook.namespace().is_none_or(is_open);
            removal.hooks = self.hooks.iter().filter(runs).cloned().collect();
        }
        removal.staying = self.staying;
        if !removal.is_empty() {
            plan.findings.append(&mut plan.inventories.faults);
        }
        plan.removal = removal;
    }
}

fn operators_of(subscription: &Value) -> impl Iterator<Item = ObjectKey> {
    let names = ["status.installedCSV", "status.currentCSV"].into_iter().filter_map(|field| subscription.text(field));
    names.map(|name| CSV.named(subscription.namespace(), name))
}

/// The error says why it isn't known whether the object is there.
fn presence<'a>(plan: &'a Plan, key: &ObjectKey) -> Result<Option<&'a Value>, String> {
    let facts = &plan.facts;
    let is_down = |api: &&String| api.split('/').next() == Some(&key.kind.group);
    match (facts.presence(key), facts.unavailable_apis.iter().find(is_down)) {
        (Presence::Present(live), _) => Ok(Some(live)),
        (_, Some(api)) if facts.apis.preferred(&key.kind).is_none() => Err(format!("the API {api} doesn't answer")),
        (Presence::Absent, _) => Ok(None),
        (Presence::Unknown, _) => Err(contents::refusal(plan, &key.kind, key.namespace()).unwrap_or_default()),
    }
}
