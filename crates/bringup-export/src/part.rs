//! The parts of a bundle, with all that any format needs to write them.

use std::collections::BTreeSet;
use std::time::Duration;

use bringup_model::{Finding, Hook, HookEvent, Release, Role, kinds};
use bringup_plan::{Action, Item, ItemId, Plan, StepId};
use serde_json::Value;

use crate::freeze::has_reordered_hooks;
use crate::order::{Order, Phase, Slice};
use crate::rules::cannot_bundle;
use crate::waits::{self, Waits};

const LONGEST_NAME: usize = 53;
pub(crate) const DEFAULT_TIMEOUT: Duration = Duration::from_mins(30);

pub(crate) struct Layout<'a> {
    pub(crate) plan: &'a Plan,
    pub(crate) order: Order<'a>,
    /// One for each slice of the order.
    pub(crate) parts: Vec<Part<'a>>,
}

pub(crate) struct Part<'a> {
    /// Also that of its folder and of its release.
    pub(crate) name: String,
    /// The release's name where it has to differ: charts in two namespaces may use the same.
    pub(crate) release: String,
    pub(crate) namespace: String,
    pub(crate) component: Option<usize>,
    /// The parts just before it.
    pub(crate) needs: Vec<usize>,
    pub(crate) level: usize,
    pub(crate) timeout: Duration,
    pub(crate) crds: Vec<Value>,
    pub(crate) groundwork: Vec<Value>,
    /// What its release holds, hooks included.
    pub(crate) objects: Vec<Value>,
    /// The chart that renders just those objects, if there is one.
    pub(crate) chart: Option<&'a Release>,
    pub(crate) waits: Waits,
}

impl<'a> Layout<'a> {
    pub(crate) fn of(plan: &'a Plan) -> Result<Self, Vec<Finding>> {
        let refusals: Vec<Finding> =
            plan.components().filter_map(|(_, component)| cannot_bundle::check(component)).collect();
        if !refusals.is_empty() {
            return Err(refusals);
        }
        let mut layout = Self { plan, order: Order::of(plan), parts: Vec::new() };
        let levels = layout.order.precedence.levels();
        let named = layout.names().into_iter().enumerate();
        layout.parts = named.map(|(index, name)| layout.part(index, name, levels[index])).collect();
        Ok(layout)
    }

    /// The slice that keeps a component's name and release: the one with the most workloads.
    fn main_slice(&self, component: usize) -> Option<usize> {
        let weight = |slice: &Slice| {
            let workloads = self.items(slice).filter(|(_, item)| item.hook().is_none() && item.template().is_some());
            (slice.has_release(self.plan, &self.order.phases), workloads.count())
        };
        let own = self.order.slices.iter().enumerate().filter(|(_, slice)| slice.component == Some(component));
        own.rev().max_by_key(|(_, slice)| weight(slice)).map(|(index, _)| index)
    }

    fn names(&self) -> Vec<String> {
        let components = &self.plan.stack.components;
        let releases = components.iter().filter_map(|it| it.release.as_ref()).map(|release| release.name.clone());
        let mut taken: BTreeSet<String> = components.iter().map(|it| it.name.clone()).chain(releases).collect();
        let name = |(index, slice): (usize, &Slice)| {
            let main = slice.component.and_then(|component| self.main_slice(component));
            let stem = slice.component.map(|component| components[component].name.as_str());
            let (stem, ending) = match stem {
                Some(stem) if main == Some(index) && stem.len() <= LONGEST_NAME => return stem.to_owned(),
                None => (self.plan.stack.name.as_deref().unwrap_or("stack"), "base"),
                Some(stem) if !slice.has_release(self.plan, &self.order.phases) => (stem, "early"),
                Some(stem) => (stem, if Some(index) < main { "pre" } else { "post" }),
            };
            let candidate = |number: usize| {
                let ending = if number == 1 { format!("-{ending}") } else { format!("-{ending}-{number}") };
                stem.chars().take(LONGEST_NAME - ending.len()).chain(ending.chars()).collect::<String>()
            };
            (1..=taken.len() + 1).map(candidate).find(|name| taken.insert(name.clone())).unwrap_or_default()
        };
        self.order.slices.iter().enumerate().map(name).collect()
    }

    pub(crate) fn items(&self, slice: &Slice) -> impl Iterator<Item = (StepId, &'a Item)> {
        let plan = self.plan;
        slice.steps.iter().filter_map(move |step| Some((*step, &plan.items[plan.graph[*step].item()?])))
    }

    fn part(&self, index: usize, name: String, level: usize) -> Part<'a> {
        let slice = &self.order.slices[index];
        let component = slice.component.map(|it| &self.plan.stack.components[it]);
        let is_main = slice.component.and_then(|it| self.main_slice(it)) == Some(index);
        let release = component.and_then(|it| it.release.as_ref());
        let written = |phase: Phase| {
            let is_written = |item: &Item| !matches!(item.role, Role::Awaited | Role::Tombstone);
            self.items(slice)
                .filter(move |(step, item)| self.order.phases[step.0] == phase && is_written(item))
                .map(|(_, item)| item)
        };
        let mut groundwork: Vec<Value> = written(Phase::Groundwork).map(|item| self.early(item)).collect();
        groundwork.sort_by_key(|object| object["kind"] != "Namespace");
        let namespace = release.map(|it| &it.namespace).or(component.and_then(|it| it.namespace.as_ref()));
        Part {
            release: release.filter(|_| is_main).map_or(&name, |release| &release.name).clone(),
            name,
            namespace: namespace.unwrap_or(&self.plan.facts.default_namespace).clone(),
            component: slice.component,
            needs: self.order.precedence.direct_predecessors(index),
            level,
            timeout: component.and_then(|it| it.timeout).unwrap_or(DEFAULT_TIMEOUT),
            crds: written(Phase::Crds).map(|item| self.early(item)).collect(),
            groundwork,
            objects: written(Phase::Objects).map(|item| item.body.clone()).chain(self.hooks(index)).collect(),
            chart: release
                .filter(|_| is_main && slice.component.is_some_and(|it| !self.order.frozen.contains_key(&it))),
            waits: waits::of(self, index),
        }
    }

    fn early(&self, item: &Item) -> Value {
        let is_templated = item.release.is_some() && item.role == Role::Ordinary;
        if is_templated && !self.order.frozen.contains_key(&item.owner()) {
            // The chart has this Namespace too, and Helm adopts only what has its marks.
            return item.payload();
        }
        // A release that held it until now would delete it with its next upgrade.
        let is_at_risk = is_templated || item.is(&kinds::CRD) && item.role == Role::Ordinary;
        if is_at_risk { annotated(item.body.clone(), "helm.sh/resource-policy", "keep") } else { item.body.clone() }
    }

    /// A hook may have events in two parts, and then each has a copy with its own.
    fn hooks(&self, index: usize) -> Vec<Value> {
        let (plan, Some(component)) = (self.plan, self.order.slices[index].component) else { return Vec::new() };
        let hooks: Vec<(StepId, ItemId, Phase)> = (plan.graph.in_stages().into_iter())
            .filter_map(|step| match plan.graph[step].action {
                Action::Hook(item, event) if plan.graph[step].component == component => {
                    Some((step, item, Phase::of_event(event)))
                }
                _ => None,
            })
            .collect();
        let position = |id: ItemId, phase: Phase| hooks.iter().position(|it| it.1 == id && it.2 == phase);
        let home = |id: ItemId, phase: Phase| match position(id, phase)
            .or_else(|| hooks.iter().position(|it| it.2 == phase))
        {
            Some(position) => self.order.slice_of(hooks[position].0),
            None => self.main_slice(component),
        };
        let is_reordered = has_reordered_hooks(plan, component);
        let mut copies = Vec::new();
        for (id, item) in plan.items.iter().filter(|(_, item)| item.owner() == component) {
            let Some(hook) = item.hook() else { continue };
            let is_here = |event: &HookEvent| home(id, Phase::of_event(*event)) == Some(index);
            let events: Vec<&str> = hook.events.iter().copied().filter(is_here).map(HookEvent::name).collect();
            if !events.is_empty() {
                let copy = annotated(item.body.clone(), Hook::ANNOTATION, &events.join(","));
                copies.push(match hooks.iter().position(|it| it.1 == id).filter(|_| is_reordered) {
                    Some(rank) => annotated(copy, "helm.sh/hook-weight", &rank.to_string()),
                    None => copy,
                });
            }
        }
        copies
    }
}

impl Part<'_> {
    pub(crate) fn folder(&self) -> String {
        format!("parts/{}", self.name)
    }

    pub(crate) fn has_release(&self) -> bool {
        self.chart.is_some() || !self.objects.is_empty()
    }

    pub(crate) fn seconds(&self) -> u64 {
        self.timeout.as_secs().max(1)
    }
}

pub(crate) fn annotated(mut object: Value, key: &str, value: &str) -> Value {
    let annotations = &mut object["metadata"]["annotations"];
    if annotations.is_null() || annotations.is_object() {
        annotations[key] = value.into();
    }
    object
}
