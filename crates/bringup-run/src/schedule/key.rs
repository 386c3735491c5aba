//! What makes a step of one plan the same as a step of the next.

use bringup_model::{GroupKind, HookEvent, ObjectKey};
use bringup_plan::{Action, StepId};

use super::{Schedule, Work};

/// The strings are the names of components.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum StepKey {
    Lock,
    Apply(ObjectKey),
    /// Hooks with a `generateName` may share one.
    Hook(String, HookEvent, ObjectKey),
    FinishHooks(String, HookEvent),
    AwaitKind {
        kind: GroupKind,
        version: String,
    },
    RunLevel {
        component: String,
        level: String,
    },
    Resolve(String),
    Finish(String),
}

impl Schedule {
    /// `None` for a step that each plan does anew.
    pub(crate) fn key(&self, step: StepId) -> Option<StepKey> {
        let planned = match self.work(step) {
            Work::Lock => return Some(StepKey::Lock),
            Work::Planned(planned) if self.installing.contains(&step.0) => planned,
            _ => return None,
        };
        let (component, items) = (planned.component().name.clone(), &planned.plan.items);
        Some(match planned.action().clone() {
            Action::Apply(item) => StepKey::Apply(items[item].key.clone()),
            Action::Hook(item, event) => StepKey::Hook(component, event, items[item].key.clone()),
            Action::FinishHooks(event) => StepKey::FinishHooks(component, event),
            Action::AwaitKind { kind, version } => StepKey::AwaitKind { kind, version },
            Action::Barrier { level } => StepKey::RunLevel { component, level },
            Action::Resolve => StepKey::Resolve(component),
            Action::Finish => StepKey::Finish(component),
        })
    }
}
