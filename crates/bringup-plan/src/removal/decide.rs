//! Puts each candidate before the gate.

use std::collections::{BTreeMap, BTreeSet};

use bringup_model::{Finding, Json, Object, ObjectKey, Role, kinds};
use serde_json::Value;

use super::candidates::Candidate;
use super::{Candidates, Doomed, Kept, Removal, may_hold_key, replacements, waves};
use crate::gate::{Case, Census, Consequences, Intent, Keep, Purge, Verdict, is_container};
use crate::olm::CSV;
use crate::rules::empty_input;
use crate::rules::protected_object::PROTECTED_OBJECT;
use crate::{PlanData, Presence, Query, SUBSCRIPTION, is_always_there, references, wanted};

impl Candidates {
    /// The objects that must be read. The answers may call for more, so ask until nothing is new.
    pub fn wanted(&mut self, plan: &PlanData) -> Vec<Query> {
        self.add_operators(plan);
        // The readiness and the order of a hook depend on what it names.
        let named = self.hooks.iter().flat_map(|hook| references(&hook.body, &plan.knowledge, &plan.apis));
        let hooks = self.hooks.iter().filter(|hook| hook.has("metadata.name")).map(|hook| hook.key.clone());
        let keys = self.objects.keys().cloned().chain(hooks).chain(named.map(|it| it.target));
        let finalized = self.containers(plan).flat_map(|case| case.contents(&self.census));
        let finalized = finalized.filter(|live| waves::awaits_operator(live)).map(ObjectKey::of);
        wanted::batched(keys.chain(finalized).map(|key| (key, None)).collect(), &plan.facts)
    }

    /// The lists that the census lacks, once the objects have been read.
    pub fn wanted_census(&self, plan: &PlanData) -> Vec<Query> {
        // Objects of one kind in one namespace call for the same lists.
        let mut seen = BTreeSet::new();
        let mut all = BTreeSet::new();
        for case in self.cases(plan).chain(replacements::cases(plan, &self.staying)) {
            let is_first = case.intent != Intent::Remove || seen.insert((&case.key.kind, case.key.namespace()));
            all.extend(if is_first { case.wanted(&self.census) } else { case.wanted_inside(&self.census) });
        }
        let is_part = |query: &&Query| query.namespace.is_some() && all.contains(&Query::all(&query.kind, None));
        // If the list of all namespaces is refused, the next round asks for each.
        all.iter().filter(|query| !is_part(query)).cloned().collect()
    }

    /// The candidates that are there, and against which nothing speaks but perhaps what depends on them.
    fn cases<'a>(&'a self, plan: &'a PlanData) -> impl Iterator<Item = Case<'a>> {
        self.objects.iter().filter_map(|(key, candidate)| {
            let case = self.case(plan, key, plan.facts.store.get(key)?);
            (!is_always_there(key) && !is_old_hook(plan, candidate) && self.reason(&case).is_none()).then_some(case)
        })
    }

    fn containers<'a>(&'a self, plan: &'a PlanData) -> impl Iterator<Item = Case<'a>> {
        self.cases(plan).filter(|case| is_container(case.key))
    }

    fn case<'a>(&'a self, plan: &'a PlanData, key: &'a ObjectKey, live: &'a Value) -> Case<'a> {
        let component = &self.objects[key].component;
        Case { plan, intent: Intent::Remove, component, key, live, staying: &self.staying }
    }

    /// OLM leaves an operator running when its Subscription is deleted.
    fn add_operators(&mut self, plan: &PlanData) {
        let mut operators = Vec::new();
        for (key, candidate) in self.objects.iter().filter(|(key, _)| key.kind == SUBSCRIPTION) {
            let live = plan.facts.store.get(key).filter(|live| self.reason(&self.case(plan, key, live)).is_none());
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

    /// Why a live object is not deleted, apart from what depends on it.
    fn reason(&self, case: &Case) -> Option<Keep> {
        let Case { plan, key, .. } = *case;
        let subscriptions = plan.facts.store.list(&SUBSCRIPTION, key.namespace()).filter(|_| key.kind == CSV);
        let mut subscribers = subscriptions.filter(|it| operators_of(it).any(|operator| operator == *key));
        let (for_good, unpurged) = match case.objection() {
            unpurged @ Some(Keep::NotPurged(_)) => (None, unpurged),
            other => (other, None),
        };
        if for_good.is_some() {
            for_good
        } else if let Some(user) = subscribers.find(|it| !self.objects.contains_key(&ObjectKey::of(it))) {
            Some(Keep::Holds(ObjectKey::of(user)))
        } else if self.objects[key].asks_to_stay {
            Some(Keep::Policy)
        } else if plan.options.keeps_leftovers {
            Some(Keep::NoPrune)
        } else if !plan.options.deletes && plan.stack.name.is_none() {
            Some(Keep::Unnamed)
        } else if is_spared_by_rollback(case) {
            Some(Keep::Adopted)
        } else if self.emptied.contains(case.component) {
            Some(Keep::EmptyInput)
        } else if self.objects[key].is_hook && may_hold_key(&key.kind) && keeps_keys(plan) {
            Some(Keep::MayHoldKey)
        } else {
            unpurged
        }
    }

    /// Gives the plan its removal.
    pub fn settle(mut self, plan: &mut PlanData) {
        let mut removal = Removal { is_settled: true, keeps_keys: keeps_keys(plan), ..Removal::default() };
        for (key, candidate) in self.objects.iter().filter(|(key, _)| !is_always_there(key)) {
            let reason = match plan.facts.read(key) {
                Ok(None) => None,
                _ if is_old_hook(plan, candidate) => {
                    removal.old_hooks.push(key.clone());
                    None
                }
                Ok(Some(live)) => self.reason(&self.case(plan, key, live)),
                Err(error) => Some(Keep::Unreadable(error.message.clone())),
            };
            removal.kept.extend(reason.map(|reason| Kept {
                key: key.clone(),
                component: candidate.component.clone(),
                reason,
            }));
        }
        // A key doesn't hold its namespace back, as the claim that it opens does.
        let mut keys: Vec<_> = removal.kept.extract_if(.., |it| it.reason == Keep::MayHoldKey).collect();
        let mut spared = self.staying.clone();
        spared.extend(removal.kept.iter().map(|it| it.key.clone()));
        plan.items
            .iter()
            .filter(|(_, item)| item.role == Role::Tombstone)
            .for_each(|(_, it)| _ = spared.remove(&it.key));
        self.judge(plan, &spared, &mut removal);
        let purged = removal.objects.iter().filter(|it| it.key.kind == kinds::NAMESPACE);
        let purged: BTreeSet<_> = purged.map(|it| Some(it.key.name.as_str())).collect();
        keys.retain(|it| !purged.contains(&it.key.namespace()));

        let mut findings = Vec::new();
        removal.replacements = replacements::judge(plan, &self.census, &spared, &mut findings);
        for case in replacements::cases(plan, &spared) {
            removal.note_dependents(&case, &self.census);
        }
        // A release that was taken over is left to Helm again.
        let is_adopted =
            |name: &String| removal.kept.iter().any(|it| it.reason == Keep::Adopted && it.component == *name);
        self.releases.retain(|it| !is_adopted(&it.component));
        self.hooks.retain(|it| !is_adopted(&it.component));
        if !plan.options.keeps_leftovers {
            removal.releases = std::mem::take(&mut self.releases);
            removal.hooks = self.hooks.iter().filter(|hook| runs(plan, hook)).cloned().collect();
        }
        findings.extend(removal.hooks.iter().filter_map(|hook| refuse_delete_hook(plan, hook, &spared)));
        for component in plan.stack.components.iter().filter(|it| self.emptied.contains(&it.name)) {
            let held = removal.kept.iter().filter(|it| it.reason == Keep::EmptyInput && it.component == component.name);
            let number = held.count();
            findings.extend((number > 0).then(|| empty_input::report(plan, component, number)));
        }
        findings.extend(super::takeover::report(plan));
        if !removal.is_empty() {
            findings.append(&mut plan.inventories.faults);
        }
        spared.extend(removal.kept.iter().map(|it| it.key.clone()));
        removal.kept.append(&mut keys);
        (removal.staying, removal.spared) = (self.staying, spared);
        plan.findings.append(&mut findings);
        plan.removal = removal;
    }

    /// Adds what goes, in its order, and what stays for the sake of its dependents or despite its owner.
    fn judge(&self, plan: &PlanData, staying: &BTreeSet<ObjectKey>, removal: &mut Removal) {
        let mut going: Vec<(Case, Consequences)> = Vec::new();
        let mut told = BTreeSet::new();
        for case in self.cases(plan).map(|case| Case { staying, ..case }) {
            let mut keep = |key: &ObjectKey, reason: &Keep| {
                let is_new = !staying.contains(key) && told.insert(key.clone());
                let kept = || Kept { key: key.clone(), component: case.component.to_owned(), reason: reason.clone() };
                removal.kept.extend(is_new.then(kept));
            };
            match case.verdict(&self.census) {
                Verdict::Keep(reason) => keep(case.key, &reason),
                Verdict::Delete(consequences) => {
                    consequences.spared.iter().for_each(|it| keep(&it.key, &it.reason));
                    going.push((case, consequences));
                }
            }
        }
        let doomed: BTreeMap<&ObjectKey, &Value> = going.iter().map(|(case, _)| (case.key, case.live)).collect();
        for ((case, consequences), wave) in going.iter().zip(waves::assign(plan, self, &doomed)) {
            removal.note_dependents(case, &self.census);
            let mut others = case.contents(&self.census);
            others.retain(|live| is_other_content(case.key, live, &doomed));
            let mut finalized = Vec::new();
            for live in others.iter().filter(|live| waves::awaits_operator(live)) {
                let key = ObjectKey::of(live);
                removal.note_dependents(&Case { key: &key, live, ..*case }, &self.census);
                finalized.push(key);
            }
            removal.objects.push(Doomed {
                key: case.key.clone(),
                component: case.component.to_owned(),
                wave,
                dependents: is_container(case.key).then_some(others.len()),
                finalized,
                takes: consequences.taken.iter().filter(|key| !doomed.contains_key(key)).cloned().collect(),
            });
        }
        removal.objects.sort_by_key(|it| it.wave);
    }
}

impl Removal {
    fn note_dependents(&mut self, case: &Case, census: &Census) {
        self.dependent_kinds.insert(case.live.text_or_empty("metadata.uid").to_owned(), case.dependent_kinds(census));
    }
}

/// A rollback leaves what the stack didn't create.
fn is_spared_by_rollback(&Case { plan, key, live, .. }: &Case) -> bool {
    let Some(rollback) = &plan.options.rollback else { return false };
    let ages = live.text("metadata.creationTimestamp").zip(rollback.began.as_deref());
    plan.inventories.own.adopted.contains(key) || ages.is_some_and(|(created, began)| created < began)
}

fn keeps_keys(plan: &PlanData) -> bool {
    !plan.options.purges.contains(&Purge::Claims)
}

/// What a hook has left goes only with its component.
fn is_old_hook(plan: &PlanData, candidate: &Candidate) -> bool {
    candidate.is_hook && plan.keeps_component(&candidate.component)
}

/// Whether it goes only because its CRD or Namespace does.
fn is_other_content(container: &ObjectKey, live: &Value, doomed: &BTreeMap<&ObjectKey, &Value>) -> bool {
    let key = ObjectKey::of(live);
    // What has an owner is counted with that, and a Service's endpoints and a release's records with theirs.
    let is_record = key.kind == kinds::SECRET && live.label("owner") == Some("helm");
    let is_part = live.has("metadata.ownerReferences") || key.kind.kind == "Endpoints" || is_record;
    !doomed.contains_key(&key) && !is_always_there(&key) && (container.kind == kinds::CRD || !is_part)
}

/// Nothing can be created in a namespace that is gone, or on its way out.
fn runs(plan: &PlanData, hook: &Object) -> bool {
    let is_open = |name: &str| match plan.facts.namespace(name) {
        Presence::Present(namespace) => !namespace.is_terminating(),
        Presence::Absent => false,
        Presence::Unknown => true,
    };
    !plan.options.skips_delete_hooks && hook.namespace().is_none_or(is_open)
}

fn refuse_delete_hook(plan: &PlanData, hook: &Object, staying: &BTreeSet<ObjectKey>) -> Option<Finding> {
    let (key, component) = (&hook.key, &hook.component);
    let live = plan.facts.store.get(key).filter(|live| hook.has("metadata.name") && !live.is_terminating())?;
    let case = Case { plan, intent: Intent::ReplaceHook, component, key, live, staying };
    let Keep::OtherOwner(owner) = case.objection()? else { return None };
    let message = format!("a delete hook has the name of {key}, which exists already and belongs to {owner}");
    let finding = PROTECTED_OBJECT.error(message).about(key.clone()).in_component(component);
    Some(finding.help("skip the hooks with `--no-delete-hooks`"))
}

fn operators_of(subscription: &Value) -> impl Iterator<Item = ObjectKey> {
    let names = ["status.installedCSV", "status.currentCSV"].into_iter().filter_map(|field| subscription.text(field));
    names.map(|name| CSV.named(subscription.namespace(), name))
}
