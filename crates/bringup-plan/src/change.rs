//! Decides, for each item, what has to be written and whose fields may be taken.

use bringup_model::{ApiResource, FieldPath, Finding, Json, Role, Schema, glob, kinds};
use serde_json::Value;

use crate::dry_run::{DryRun, Effect};
use crate::equality::{GoType, keep_spelling};
use crate::fields::{Manager, Owned, covers};
use crate::inventory::ReleaseName;
use crate::ownership::{self, Owner};
use crate::rules::{field_owned_by_controller, owned_by_another_tool, shared_with_another_stack};
use crate::unchanged::Proof;
use crate::{Change, FactSource, Item, PlanData, is_always_there};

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

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Doubt {
    /// Whether another's object already has what the item says.
    Content,
    /// What the item's write would do.
    Write,
}

/// What dry runs have told of one item so far.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Effects {
    content: Option<Effect>,
    write: Option<Effect>,
}

impl Effects {
    pub(crate) const UNKNOWN: Self = Self { content: Some(Effect::Unknown), write: Some(Effect::Unknown) };

    pub(crate) fn set(&mut self, doubt: Doubt, effect: Effect) {
        match doubt {
            Doubt::Content => self.content = Some(effect),
            Doubt::Write => self.write = Some(effect),
        }
    }
}

/// The dry run without which an item can't be assessed.
pub(crate) struct NeededDryRun {
    pub(crate) doubt: Doubt,
    body: Box<Value>,
    force: bool,
}

impl NeededDryRun {
    /// Under a name that owns nothing, an apply removes nothing.
    pub(crate) fn into_dry_run(self, item: &Item, resource: ApiResource) -> DryRun {
        let manager = if self.doubt == Doubt::Write { item.manager() } else { "bringup-comparison" };
        DryRun { resource, body: *self.body, manager, force: self.force }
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

pub(crate) fn assess(
    plan: &PlanData,
    item: &Item,
    live: Option<&Value>,
    effects: Effects,
) -> Result<Assessment, NeededDryRun> {
    // What is on its way out will be gone by the item's turn, since the write waits for that.
    let namespace = item.namespace().and_then(|name| plan.facts.store.get(&kinds::NAMESPACE.named(None, name)));
    let live = live.filter(|live| !live.is_terminating() && !namespace.is_some_and(Json::is_terminating));
    let change = match (&item.role, live) {
        (Role::Tombstone, Some(_)) => Change::Delete,
        (Role::Tombstone | Role::Awaited, _) => Change::None,
        (Role::CreateOnly, Some(live)) => {
            let is_foreign = ownership::owner(plan, item, live).is_some();
            return Ok(Assessment { change: Change::None, is_foreign, ..Assessment::default() });
        }
        (Role::Hook(_), _) => {
            let is_foreign = live.is_some_and(|live| ownership::is_borrowed_by_hook(plan, item, live));
            return Ok(Assessment { forces: !is_foreign || item.is(&kinds::CRD), is_foreign, ..Assessment::default() });
        }
        (_, None) => Change::Create,
        (_, Some(live)) => return Update { plan, item, live, effects }.assess(),
    };
    Ok(Assessment { change, ..Assessment::default() })
}

impl Assessment {
    fn used_as_it_is() -> Self {
        Self { change: Change::None, is_foreign: true, ..Self::default() }
    }
}

/// An item whose object is there already.
struct Update<'a> {
    plan: &'a PlanData,
    item: &'a Item,
    live: &'a Value,
    effects: Effects,
}

impl Update<'_> {
    fn assess(&self) -> Result<Assessment, NeededDryRun> {
        let Self { plan, item, live, .. } = *self;
        let mut assessment = Assessment { change: Change::Update, ..Assessment::default() };
        let mut wanted = item.marked_content();
        let is_common = item.is(&kinds::CRD) || item.is(&kinds::NAMESPACE) || is_always_there(&item.key);
        let owner = ownership::owner(plan, item, live).filter(|_| !self.is_claimed());
        let sharer = plan.inventories.other_with(&item.key);
        if let Some(owner) = &owner {
            // Helm would refuse a release with an object that lacks its marks.
            let needs_marks = item.release.is_some() && !is_common && sharer.is_none();
            // Of a CRD that we have upgraded, we may have to remove a field.
            let is_upgraded = item.is(&kinds::CRD) && !owner.is_marked && self.has_been_upgraded();
            if !is_upgraded && self.has(if needs_marks { wanted } else { item.content() })? {
                return Ok(Assessment::used_as_it_is());
            }
            // Any field that is added to a namespace is harmless, and an unmarked CRD is anyone's to upgrade.
            if !is_common || owner.is_marked && item.is(&kinds::CRD) {
                assessment.findings.push(owned_by_another_tool::report(item, owner));
                return Ok(Assessment { forces: true, ..assessment });
            }
            (assessment.is_foreign, wanted) = (true, item.content());
        } else if let Some(stack) = sharer {
            // The marks stay the other stack's, or each would write its own for ever.
            let is_marked_by_other = ReleaseName::on(live) != ReleaseName::on(&wanted);
            if !self.has(item.content())? {
                assessment.findings.push(shared_with_another_stack::report(item, stack));
            } else if is_marked_by_other && !self.is_claimed() {
                return Ok(Assessment::used_as_it_is());
            }
        }
        self.divide_fields(&wanted, owner.as_ref(), &mut assessment);
        FieldPath::remove_all(&assessment.ceded, &mut wanted);
        if let Some(schema) = plan.crd(&item.key.kind).and_then(|crd| Schema::of_crd(crd, item.version())) {
            keep_spelling(schema, &mut wanted, live);
        }

        let is_release_changed = plan.releases.get(&item.owner()).map(|release| release.is_changed);
        assessment.migrates =
            owner.is_none() && is_release_changed != Some(false) && self.others().any(Manager::is_former);
        // Helm's own writes may have had nulls, and a chart's may be the last. Ours never do.
        let is_like_last_write = is_release_changed != Some(true);
        let is_unchanged = self.proof().is_unchanged_by(&wanted, item.manager(), is_like_last_write);
        let effect = match self.effects.write {
            // A failed Job is always run again.
            _ if item.is(&kinds::JOB) && live.holds("Failed") => Effect::Invalid,
            _ if is_unchanged && !assessment.migrates => Effect::Nothing,
            Some(effect) => effect,
            None => {
                let force = assessment.forces || assessment.migrates;
                return Err(NeededDryRun { doubt: Doubt::Write, body: Box::new(wanted), force });
            }
        };
        if self.must_be_recreated(effect) {
            // A new object has no controller yet, and gets every field.
            return Ok(Assessment { change: Change::Replace, ..Assessment::default() });
        }
        if effect == Effect::Nothing && !assessment.migrates {
            assessment.change = Change::None;
        }
        Ok(assessment)
    }

    fn proof(&self) -> Proof<'_> {
        Proof { live: self.live, is_from_snapshot: self.plan.facts.source == FactSource::Snapshot }
    }

    /// Whether the live object is known to have this content.
    fn has(&self, content: Value) -> Result<bool, NeededDryRun> {
        match self.effects.content {
            _ if self.proof().has(&content) => Ok(true),
            Some(effect) => Ok(effect == Effect::Nothing),
            None => Err(NeededDryRun { doubt: Doubt::Content, body: Box::new(content), force: true }),
        }
    }

    fn has_been_upgraded(&self) -> bool {
        self.item.release.is_none() && Manager::all_of(self.live).any(|it| it.name == self.item.manager() && it.applies)
    }

    fn is_claimed(&self) -> bool {
        ownership::is_claimed(self.plan, &self.plan.stack.components[self.item.owner()].name, &self.item.key)
    }

    fn others(&self) -> impl Iterator<Item = Manager<'_>> {
        Manager::all_of(self.live).filter(|it| !(it.name == self.item.manager() && it.applies))
    }

    /// Takes or cedes each field to which another manager has given another value.
    fn divide_fields(&self, wanted: &Value, owner: Option<&Owner>, assessment: &mut Assessment) {
        let Self { plan, item, live, .. } = *self;
        for manager in self.others() {
            let mut contested = Vec::new();
            let is_manual = plan.knowledge.manual_managers.iter().any(|pattern| glob(pattern, manager.name));
            for field in
                manager.fields(wanted, live).into_iter().filter(|it| !it.wanted.is_null() && it.wanted != it.live)
            {
                match self.compare(&field, wanted) {
                    Contest::None => {}
                    Contest::Spelling => assessment.forces = true,
                    Contest::Value => {
                        if let Some(owner) = owner.filter(|_| !item.is(&kinds::CRD)) {
                            assessment.findings.push(owned_by_another_tool::report_field(item, owner, &field.path));
                        } else if is_manual
                            || self.is_claimed()
                            || item.is(&kinds::CRD) && !field.path.to_string().ends_with("caBundle")
                        {
                            assessment.forces = true;
                        } else {
                            contested.push(field);
                        }
                    }
                }
            }
            assessment.findings.extend(field_owned_by_controller::report(plan, item, &contested, manager.name));
            if plan.uses_remedy(&field_owned_by_controller::FIELD_OWNED_BY_CONTROLLER) {
                assessment.ceded.extend(contested.into_iter().map(|field| field.path));
            }
        }
    }

    fn compare(&self, field: &Owned, wanted: &Value) -> Contest {
        let go_type = GoType::of(wanted).at(&field.path);
        let is_inside =
            |other: &Owned| other.path.0.len() > field.path.0.len() && other.path.0.starts_with(&field.path.0);
        // It was written empty, and is merged. An item of a keyed list always is.
        let is_merged = field.wanted.is_object() && !field.is_whole
            || field.is_whole
                && Manager::all_of(self.live).any(|it| it.fields(wanted, self.live).iter().any(is_inside));
        if is_merged {
            Contest::None
        } else if go_type.equal(field.live, field.wanted)
            || go_type.is_known() && field.live.is_null() && covers(field.live, field.wanted)
        {
            Contest::Spelling
        } else {
            Contest::Value
        }
    }

    /// Only what loses nothing by it is recreated without being asked: a binding, and a finished Job.
    fn must_be_recreated(&self, effect: Effect) -> bool {
        let Self { item, live, .. } = *self;
        let fixed: &[&str] = if item.is(&kinds::JOB) && (live.holds("Complete") || live.holds("Failed")) {
            &["spec.template", "spec.completions"]
        } else if item.is(&kinds::ROLE_BINDING) || item.is(&kinds::CLUSTER_ROLE_BINDING) {
            &["roleRef"]
        } else {
            return false;
        };
        effect == Effect::Invalid
            || effect == Effect::Unknown && fixed.iter().any(|it| !covers(live.at(it), item.at(it)))
    }
}

/// How our value of a field stands to that of another manager.
enum Contest {
    None,
    /// They are stored alike. The server compares before it drops zeroes and fills in defaults, and sees a conflict.
    Spelling,
    Value,
}
