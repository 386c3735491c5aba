//! Decides, for each item, what has to be written and whose fields may be taken.

use bringup_model::{Apis, FieldPath, Finding, Json, Role, glob, kinds};
use serde_json::Value;

use crate::fields::{Manager, Owned, adds_nothing, covers};
use crate::inventory::ReleaseName;
use crate::rules::{field_owned_by_controller, owned_by_another_tool, shared_with_another_stack};
use crate::{Change, Item, ItemId, Plan, is_always_there};

/// The field managers whose fields become ours when we write an object that is ours.
pub const FORMER_MANAGERS: [&str; 4] = ["helm", "bringup", "kubectl-client-side-apply", "before-first-apply"];

/// How an item is written, given the live object.
#[derive(Debug, Default)]
pub struct Assessment {
    pub change: Change,
    pub ceded: Vec<FieldPath>,
    pub forces: bool,
    pub migrates: bool,
    pub is_foreign: bool,
    pub findings: Vec<Finding>,
}

/// Assesses the items from position `first` on.
pub(crate) fn assess(plan: &mut Plan, first: usize) {
    for id in (first..plan.items.len()).map(ItemId) {
        let assessment = plan.assess(&plan.items[id], plan.live(&plan.items[id]));
        plan.findings.extend(plan.items[id].follow(assessment));
    }
}

impl Item {
    /// Takes on an assessment, and returns its findings.
    pub fn follow(&mut self, assessment: Assessment) -> Vec<Finding> {
        let Assessment { change, ceded, forces, migrates, is_foreign, findings } = assessment;
        (self.change, self.ceded, self.forces, self.migrates, self.is_foreign) =
            (change, ceded, forces, migrates, is_foreign);
        findings
    }
}

impl Plan {
    pub fn assess(&self, item: &Item, live: Option<&Value>) -> Assessment {
        // What is on its way out will be gone by the item's turn, since the write waits for that.
        let namespace = item.namespace().and_then(|name| self.facts.store.get(&kinds::NAMESPACE.named(None, name)));
        let live = live.filter(|live| !live.is_terminating() && !namespace.is_some_and(Json::is_terminating));
        let change = match (&item.role, live) {
            (Role::Tombstone, Some(_)) => Change::Delete,
            (Role::Tombstone | Role::Awaited, _) => Change::None,
            (Role::CreateOnly, Some(live)) => {
                let is_foreign = owned_by_another_tool::owner(self, item, live).is_some();
                return Assessment { change: Change::None, is_foreign, ..Assessment::default() };
            }
            (Role::Hook(_), _) => return Assessment { forces: true, ..Assessment::default() },
            (_, None) => Change::Create,
            (_, Some(live)) => return self.assess_update(item, live),
        };
        Assessment { change, ..Assessment::default() }
    }

    fn assess_update(&self, item: &Item, live: &Value) -> Assessment {
        let mut assessment = Assessment { change: Change::Update, ..Assessment::default() };
        let mut wanted = item.marked_content();
        let is_claimed =
            self.options.adopt || self.stack.components[item.owner()].owns.iter().any(|it| it.value.matches(&item.key));
        let is_common = item.is(&kinds::CRD) || item.is(&kinds::NAMESPACE) || is_always_there(&item.key);
        let owner = owned_by_another_tool::owner(self, item, live).filter(|_| !is_claimed);
        let content = item.content();
        let sharer = self.inventories.other_with(&item.key);
        if let Some(owner) = &owner {
            // Helm would refuse a release with an object that lacks its marks.
            let needs_marks = item.release.is_some() && !is_common && sharer.is_none();
            if covers(live, if needs_marks { &wanted } else { &content }) {
                return Assessment { change: Change::None, is_foreign: true, ..assessment };
            }
            // Any field that is added to a namespace is harmless, and an unmarked CRD is as much ours as anyone's.
            if !is_common || owner.is_marked && item.is(&kinds::CRD) {
                assessment.findings.push(owned_by_another_tool::report(item, owner));
                return Assessment { forces: true, ..assessment };
            }
            assessment.is_foreign = !item.is(&kinds::CRD);
        } else if let Some(stack) = sharer {
            // The marks stay the other stack's, or each would write its own for ever.
            let is_marked_by_other = ReleaseName::on(live) != ReleaseName::on(&wanted);
            if !covers(live, &content) {
                assessment.findings.push(shared_with_another_stack::report(item, stack));
            } else if is_marked_by_other && !is_claimed {
                return Assessment { change: Change::None, is_foreign: true, ..assessment };
            }
        }

        let is_ours = |manager: &Manager| manager.name == item.manager() && manager.applies;
        for manager in Manager::all_of(live).filter(|manager| !is_ours(manager)) {
            let contested: Vec<_> = manager.fields(&wanted, live).into_iter().filter(Owned::differs).collect();
            let is_manual = self.knowledge.manual_managers.iter().any(|pattern| glob(pattern, manager.name));
            for field in contested {
                if let Some(owner) = owner.as_ref().filter(|_| assessment.is_foreign) {
                    assessment.findings.push(owned_by_another_tool::report_field(item, owner, &field.path));
                } else if is_manual
                    || is_claimed
                    || item.is(&kinds::CRD) && !field.path.to_string().ends_with("caBundle")
                {
                    assessment.forces = true;
                } else {
                    let (cedes, finding) = field_owned_by_controller::report(self, item, &field, manager.name);
                    assessment.findings.push(finding);
                    assessment.ceded.extend(cedes.then_some(field.path));
                }
            }
        }
        FieldPath::remove_all(&assessment.ceded, &mut wanted);

        let is_former = |manager: &Manager| !is_ours(manager) && manager.is_former();
        let is_release_unchanged = self.releases.get(&item.owner()).is_some_and(|release| !release.is_changed);
        assessment.migrates =
            owner.is_none() && !is_release_unchanged && Manager::all_of(live).any(|it| is_former(&it));
        let is_settled = |field: &Owned| {
            let is_exact = !field.is_whole || adds_nothing(field.live, field.wanted, Apis::is_builtin(&item.key.kind));
            is_exact && (!field.wanted.is_null() || field.live.is_null())
        };
        let keeps_its_fields =
            Manager::all_of(live).filter(is_ours).all(|it| it.fields(&wanted, live).iter().all(is_settled));
        if must_be_recreated(item, live) {
            // A new object has no controller yet, and gets every field.
            return Assessment { change: Change::Replace, ..Assessment::default() };
        }
        if covers(live, &wanted) && keeps_its_fields && !assessment.migrates {
            assessment.change = Change::None;
        }
        assessment
    }
}

/// Only what loses nothing by it is recreated without being asked: a binding, and a finished Job. A failed Job is always
/// run again.
fn must_be_recreated(item: &Item, live: &Value) -> bool {
    if item.is(&kinds::JOB) {
        let is_same = |field| covers(live.at(field), item.at(field));
        return live.holds("Failed")
            || live.holds("Complete") && !(is_same("spec.template") && is_same("spec.completions"));
    }
    (item.is(&kinds::ROLE_BINDING) || item.is(&kinds::CLUSTER_ROLE_BINDING))
        && !covers(&live["roleRef"], item.at("roleRef"))
}
