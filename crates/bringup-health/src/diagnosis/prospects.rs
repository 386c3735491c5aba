//! What an install will still deliver, so that nothing is called final that it is about to mend.

use std::collections::BTreeSet;

use bringup_model::{FieldPath, GroupKind, Json, ObjectKey, kinds};
use bringup_plan::supply::{Supplier, Suppliers};
use bringup_plan::{Action, Item, ItemId, NodeSupply, Plan, PodTemplate, Provider, Reference, StepId};
use jiff::Timestamp;
use serde_json::Value;

#[derive(Clone, Copy, Debug)]
pub enum Need<'a> {
    /// This object, or more in it.
    Object(&'a ObjectKey),
    /// Any object of these kinds that bears on the namespace.
    Kinds(&'a [&'a str], Option<&'a str>),
    /// Whatever this pod may talk to or find on its node.
    Surroundings(&'a Value),
    NodeLabel(&'a str),
    NodeResource(&'a str),
    /// The end of the taint with this key.
    NoTaint(&'a str),
    /// Any change to the nodes.
    Nodes,
    Autoscaler,
}

#[derive(Clone, Debug, Default)]
pub struct Supply {
    /// Something that may meet the need, and is on its way.
    pub coming: Option<String>,
    /// When such a thing last arrived.
    pub changed: Option<Timestamp>,
    /// Whether something that already runs might meet it at a time of its own.
    pub is_possible: bool,
}

impl Supply {
    pub(super) fn and(self, other: Self) -> Self {
        Self {
            coming: self.coming.or(other.coming),
            changed: self.changed.max(other.changed),
            is_possible: self.is_possible || other.is_possible,
        }
    }
}

pub trait Prospects {
    fn supply(&self, need: Need) -> Supply;

    /// The workloads that are known to act on a kind.
    fn operators(&self, kind: &GroupKind) -> Vec<ObjectKey>;
}

/// For a cluster on which bringup is not at work.
pub struct NoInstall;

impl Prospects for NoInstall {
    fn supply(&self, _: Need) -> Supply {
        Supply::default()
    }

    fn operators(&self, _: &GroupKind) -> Vec<ObjectKey> {
        Vec::new()
    }
}

/// What can be expected of a step.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Standing {
    UnderWay,
    /// With the time at which it became ready, unless it was so before the run.
    Done(Option<Timestamp>),
    /// It has failed, has a fault of its own, or waits for a step that does.
    Stuck,
}

/// The prospects of one step of a run.
pub struct Install<'a> {
    pub plan: &'a Plan,
    pub step: StepId,
    /// When the step's own object was written.
    pub written: Option<Timestamp>,
    /// By step. Those that wait for `step` must be stuck.
    pub standings: &'a [Standing],
}

impl Install<'_> {
    fn of_steps(&self, matters: impl Fn(StepId) -> bool) -> Supply {
        let mut supply = Supply::default();
        for step in self.plan.graph.ids().filter(|step| *step != self.step) {
            match self.standings[step.0] {
                Standing::UnderWay if matters(step) => {
                    return Supply { coming: Some(self.plan.describe(step)), ..supply };
                }
                Standing::Done(time @ Some(_)) if matters(step) => supply.changed = supply.changed.max(time),
                _ => {}
            }
        }
        supply
    }

    fn of_items(&self, matters: impl Fn(ItemId, &Item) -> bool) -> Supply {
        self.of_steps(|step| self.plan.graph[step].item().is_some_and(|id| matters(id, &self.plan.items[id])))
    }

    fn object(&self, key: &ObjectKey) -> Supply {
        let plan = self.plan;
        let Some(user) = plan.graph[self.step].item() else { return Supply::default() };
        let reference = Reference { target: key.clone(), path: FieldPath::default(), is_optional: false };
        let (providers, is_promised) = match plan.provider(&reference, user) {
            Some(Provider::Shipped(copies)) => (copies, false),
            Some(Provider::Producer(item)) => (vec![item], true),
            Some(Provider::Guessed(item)) => (vec![item], false),
            Some(Provider::Declared(component)) => (plan.workers_of(component), true),
            None => (Vec::new(), false),
        };
        let provided = Supply { is_possible: is_promised, ..self.of_items(|id, _| providers.contains(&id)) };
        // A component whose objects are only known at its turn may ship anything.
        let deferred = self.of_steps(|step| plan.graph[step].action == Action::Resolve);
        provided.and(self.of_suppliers(&Suppliers(plan).of_object(key, user))).and(Supply { changed: None, ..deferred })
    }

    /// A Job has had its chance once it is done. Any other supplier acts at a time of its own.
    fn of_suppliers(&self, suppliers: &[Supplier]) -> Supply {
        let ends = |id: ItemId| self.plan.items[id].template().is_some_and(|template| template.runs_to_completion());
        let items: BTreeSet<_> = suppliers.iter().filter_map(|supplier| supplier.item).collect();
        let is_possible = suppliers.iter().any(|supplier| !supplier.item.is_some_and(ends));
        Supply { is_possible, ..self.of_items(|id, _| items.contains(&id)) }
    }

    fn surroundings(&self, pod: &Value) -> Supply {
        let plan = self.plan;
        let template = PodTemplate::of(pod);
        let mut near: Vec<ItemId> = Vec::new();
        for (_, service) in plan.items.of_kind(&kinds::SERVICE) {
            let host = format!("{}.{}", service.name(), service.namespace().unwrap_or_default());
            let hosts = [format!("{host}.svc.cluster.local"), format!("{host}.svc"), host];
            if template.is_some_and(|template| hosts.iter().any(|host| template.mentions(host))) {
                near.extend(plan.backends_of(&service.key));
            }
        }
        if super::causes::node_setup::uses_its_node(pod) {
            near.extend(plan.node_supplies().iter().map(|supply| supply.item));
        }
        let edges =
            plan.graph.edges_into(self.step).chain(plan.graph.yielded.iter().filter(|edge| edge.to == self.step));
        let earlier: Vec<StepId> = edges.map(|edge| edge.from).collect();
        let component = plan.graph[self.step].component;
        let close = self.of_steps(|step| {
            let is_close =
                |id| earlier.contains(&step) || near.contains(&id) || plan.items[id].components.contains(&component);
            plan.graph[step].item().is_some_and(is_close)
        });
        let remote = self.of_steps(|step| match plan.item_at(step) {
            Some(item) => item.namespace() == pod.namespace() || item.is(&kinds::CRD),
            None => matches!(plan.graph[step].action, Action::AwaitKind { .. }),
        });
        close.and(Supply { coming: remote.coming.map(|_| "other components' objects".to_owned()), ..remote })
    }

    fn of_nodes(&self, gives: impl Fn(&NodeSupply) -> bool) -> Supply {
        let suppliers: Vec<_> = self.plan.node_supplies().into_iter().filter(gives).map(|supply| supply.item).collect();
        // The kubelet reports a new label or resource a while after the pod that brings it is ready.
        Supply { is_possible: !suppliers.is_empty(), ..self.of_items(|id, _| suppliers.contains(&id)) }
    }

    fn of_node_changers(&self, suppliers: &[Supplier]) -> Supply {
        let agents = BTreeSet::from_iter(Suppliers(self.plan).node_agents());
        self.of_suppliers(suppliers).and(self.of_items(|id, _| agents.contains(&id)))
    }
}

impl Prospects for Install<'_> {
    fn supply(&self, need: Need) -> Supply {
        let suppliers = Suppliers(self.plan);
        match need {
            Need::Object(key) => self.object(key),
            Need::Kinds(names, namespace) => {
                let bears = |_, item: &Item| {
                    let scope = if item.is(&kinds::NAMESPACE) { Some(item.name()) } else { item.namespace() };
                    names.contains(&&*item.key.kind.kind) && (scope.is_none() || scope == namespace)
                };
                self.of_items(bears).and(Supply { changed: self.written, ..Supply::default() })
            }
            Need::Surroundings(pod) => self.surroundings(pod),
            Need::NodeLabel(label) => self
                .of_nodes(|supply| supply.gives_label(label))
                .and(self.of_node_changers(&suppliers.of_node_change(label))),
            Need::NodeResource(name) => self
                .of_nodes(|supply| supply.gives_resource(name))
                .and(self.of_node_changers(&suppliers.of_node_resource(name))),
            Need::NoTaint(key) => self.of_node_changers(&suppliers.of_node_change(key)),
            Need::Nodes => self.of_node_changers(&[]),
            Need::Autoscaler => self.of_suppliers(&suppliers.of_new_nodes()),
        }
    }

    fn operators(&self, kind: &GroupKind) -> Vec<ObjectKey> {
        self.plan.controllers_of(kind).into_iter().map(|id| self.plan.items[id].key.clone()).collect()
    }
}
