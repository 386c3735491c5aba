//! The order of an install: steps, and the reasons why one waits for another.

mod cycles;
mod priority;

use std::borrow::Cow;
use std::ops::{Index, IndexMut};
use std::time::Duration;

use bringup_model::{GroupKind, HookEvent};

use crate::ItemId;
use crate::webhook::Probe;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct StepId(pub usize);

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Action {
    /// Brings an object about as its role says, and waits until it is ready.
    Apply(ItemId),
    Hook(ItemId, HookEvent),
    /// Follows all hooks of the event, and deletes those that ask for it.
    FinishHooks(HookEvent),
    /// Waits until the server serves a kind whose CRD something creates at run time.
    AwaitKind {
        kind: GroupKind,
        version: String,
    },
    /// On the upgrade of a payload, follows all of a run level and precedes the next.
    Barrier {
        level: String,
    },
    /// Makes the final objects of a deferred component.
    Resolve,
    /// Follows all of the component's steps, and records its release.
    Finish,
}

#[derive(Clone, Debug)]
pub struct Step {
    pub action: Action,
    /// An index into the stack's components.
    pub component: usize,
    /// Fail-closed webhooks to which it is a bystander: it goes before each is registered, or after it answers.
    pub avoids: Vec<StepId>,
    /// Webhooks that its write will reach. Until each is known to answer, a dry run goes first.
    pub passes: Vec<StepId>,
    /// For a webhook configuration, how to tell that it answers.
    pub probes: Vec<Probe>,
    /// Of the steps that could start, the highest goes first.
    pub priority: u64,
    /// How soon after the start of the run it must be ready.
    pub deadline: Option<Duration>,
}

impl Step {
    pub fn item(&self) -> Option<ItemId> {
        match self.action {
            Action::Apply(item) | Action::Hook(item, _) => Some(item),
            _ => None,
        }
    }
}

/// How far a step has come.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Milestone {
    Applied,
    /// Its pods exist, so admission is behind them.
    PodsCreated,
    /// One of its pods is ready, or has run for a moment without becoming so.
    Started,
    Ready,
}

/// What an edge holds back.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Gate {
    Start,
    /// The step may be written, but can't become ready.
    Ready,
}

/// In a cycle, the weakest edge gives way.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Strength {
    /// It only makes the install smoother.
    Hint,
    /// The order in which Helm or the cluster-version operator would go.
    Convention,
    /// Very likely needed.
    Firm,
    Required,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Because {
    Namespace,
    /// A kind must be served before it is used.
    Kind,
    Reference,
    Rights,
    /// A quota, a limit range or an admission CRD.
    Admission,
    /// It goes through a webhook, or keeps out of its way.
    Webhook,
    /// It serves a webhook or an API.
    Backend,
    Hook,
    Operator,
    /// It gives the nodes a label or a resource.
    Nodes,
    Needs,
    RunLevel,
    /// A component is finished when its parts are.
    Part,
}

#[derive(Clone, Debug)]
pub struct Edge {
    pub from: StepId,
    pub reaches: Milestone,
    pub to: StepId,
    pub gate: Gate,
    pub strength: Strength,
    pub because: Because,
    /// Completes "`to` waits for `from`: …", where "it" is `to`.
    pub reason: Cow<'static, str>,
}

#[derive(Clone, Debug, Default)]
pub struct Graph {
    pub steps: Vec<Step>,
    /// They form no cycle.
    pub edges: Vec<Edge>,
    /// Edges that gave way in a cycle.
    pub yielded: Vec<Edge>,
    incoming: Vec<Vec<usize>>,
    outgoing: Vec<Vec<usize>>,
}

impl Graph {
    pub fn ids(&self) -> impl Iterator<Item = StepId> + use<> {
        (0..self.steps.len()).map(StepId)
    }

    pub fn edges_into(&self, step: StepId) -> impl Iterator<Item = &Edge> {
        self.incoming[step.0].iter().map(|index| &self.edges[*index])
    }

    pub fn edges_from(&self, step: StepId) -> impl Iterator<Item = &Edge> {
        self.outgoing[step.0].iter().map(|index| &self.edges[*index])
    }

    fn index_edges(&mut self) {
        self.incoming = vec![Vec::new(); self.steps.len()];
        self.outgoing = self.incoming.clone();
        for (index, edge) in self.edges.iter().enumerate() {
            self.incoming[edge.to.0].push(index);
            self.outgoing[edge.from.0].push(index);
        }
    }
}

impl Index<StepId> for Graph {
    type Output = Step;

    fn index(&self, id: StepId) -> &Step {
        &self.steps[id.0]
    }
}

impl IndexMut<StepId> for Graph {
    fn index_mut(&mut self, id: StepId) -> &mut Step {
        &mut self.steps[id.0]
    }
}
