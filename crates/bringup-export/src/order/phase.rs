//! What a deployer does in which order within one part, and so which edges one part can keep by itself.

use bringup_model::{Apis, HookEvent, Role, kinds};
use bringup_plan::{Action, Because, Edge, Gate, Item, Plan, StepId, Strength};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Phase {
    /// Applied ahead of the release, and waited for. No release holds them, so none deletes them.
    Crds,
    /// Namespaces and what remedies add, likewise outside the release.
    Groundwork,
    PreHooks,
    Objects,
    PostHooks,
    /// Steps that write nothing.
    End,
}

impl Phase {
    /// `is_intact` says that the step's component is installed as its own chart, templated CRDs and all.
    pub(super) fn of(plan: &Plan, step: StepId, is_intact: bool) -> Self {
        match plan.graph[step].action {
            Action::Apply(item) => match &plan.items[item] {
                item if matches!(item.role, Role::Awaited | Role::Tombstone) => Self::Objects,
                item if item.is(&kinds::CRD) && (item.role == Role::ChartCrd || !is_intact) => Self::Crds,
                item if item.is(&kinds::NAMESPACE) || item.role == Role::ChartCrd => Self::Groundwork,
                item if !item.origin.is_written() && (is_intact || item.is(&kinds::RESOURCE_QUOTA)) => Self::Groundwork,
                _ => Self::Objects,
            },
            Action::Hook(_, event) | Action::FinishHooks(event) => Self::of_event(event),
            Action::Resolve => Self::PreHooks,
            _ => Self::End,
        }
    }

    pub(crate) fn of_event(event: HookEvent) -> Self {
        match event {
            HookEvent::PreInstall | HookEvent::PreUpgrade | HookEvent::PreRollback => Self::PreHooks,
            HookEvent::PostInstall | HookEvent::PostUpgrade | HookEvent::PostRollback => Self::PostHooks,
            HookEvent::PreDelete | HookEvent::PostDelete | HookEvent::Test => Self::Objects,
        }
    }

    pub(crate) fn is_early(self) -> bool {
        self <= Self::Groundwork
    }
}

/// Whether the edge is only Helm's habit or a chart's late rendering, neither of which concerns what is applied early.
pub(super) fn is_irrelevant_early(edge: &Edge, to: Phase) -> bool {
    to.is_early() && matches!(edge.because, Because::Hook | Because::Part)
}

/// Whether both ends can be in one part: the phases order them, or a controller keeps trying until the first is there.
pub(super) fn may_share(plan: &Plan, edge: &Edge, from: Phase, to: Phase) -> bool {
    let item = |step: StepId| plan.item_at(step);
    let is_custom = |item: &Item| !Apis::is_builtin(&item.key.kind);
    if edge.gate == Gate::Ready || plan.graph[edge.to].action == Action::Resolve || to == Phase::End {
        return true;
    }
    let is_refused_if_early = match edge.because {
        // Helm maps the kinds of all objects before it writes one.
        Because::Kind => return from == Phase::Crds && to > from,
        Because::Admission if edge.strength == Strength::Required => return from == Phase::Crds && to > from,
        // A webhook is registered last of all objects, but before their pods exist.
        Because::Webhook if item(edge.to).is_some_and(|it| it.key.kind.group == kinds::MUTATING_WEBHOOKS.group) => {
            from == to && item(edge.from).is_some_and(|it| it.template().is_some() || is_custom(it))
        }
        Because::Webhook | Because::Operator => true,
        Because::Backend => edge.strength == Strength::Required,
        Because::Reference => {
            item(edge.to).is_some_and(|it| it.is(&kinds::POD)) && item(edge.from).is_some_and(is_custom)
        }
        _ => false,
    };
    from <= to && !is_refused_if_early
}
