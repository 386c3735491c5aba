//! The plan, or a run of it, as one page with no script and no other file.

mod components;
mod layout;
mod picture;
mod timeline;

use std::collections::{BTreeMap, BTreeSet};

use bringup_model::Finding;
use bringup_plan::{ItemId, Plan, StepId};
use bringup_run::Summary;
use bringup_sandbox::Assumption;

use super::changes::{self, Entry};
use super::diagram::{Diagram, Node};
use super::wording;
use crate::failure::Exit;
use crate::output::html::{self, Element, finding, section, tag};
use crate::output::mask::Mask;
use crate::output::summary;
use timeline::Timeline;

/// A stack of one component is drawn object by object up to this size.
const MOST_STEPS_DRAWN: usize = 40;

#[derive(Clone, Copy)]
pub(crate) struct RunResult<'a> {
    pub(crate) summary: &'a Summary,
    /// Those that ended the run from outside its steps.
    pub(crate) findings: &'a [Finding],
    pub(crate) exit: Option<Exit>,
}

struct Page<'a> {
    plan: &'a Plan,
    entries: Vec<Entry<'a>>,
    /// The position of each item among the entries.
    positions: BTreeMap<ItemId, usize>,
    critical: Vec<StepId>,
    timeline: Option<Timeline<'a>>,
}

/// `rehearsed` has what a rehearsal has assumed so far.
pub(super) fn of(plan: &Plan, run: Option<RunResult>, rehearsed: Option<&[Assumption]>, mask: &Mask) -> String {
    let timeline = run.map(|run| Timeline::new(plan, run.summary));
    let critical = timeline.as_ref().map_or_else(|| plan.graph.expected_critical_path(), Timeline::critical_path);
    let entries = changes::of(plan);
    let positions = entries.iter().enumerate().filter_map(|(position, entry)| Some((entry.item?, position))).collect();
    let page = Page { plan, entries, positions, critical, timeline };
    let components = Diagram::of_components(plan, &page.critical, mask);
    let steps = (components.nodes.len() == 1 && plan.graph.steps.len() <= MOST_STEPS_DRAWN)
        .then(|| Diagram::of_steps(plan, &page.critical, mask));

    let (heading, place) = match (rehearsed, run) {
        (Some(_), _) => ("Rehearsal of", wording::sandbox(plan)),
        (None, Some(_)) => ("Run of", wording::cluster(plan)),
        (None, None) => ("Plan for", wording::cluster(plan)),
    };
    let title = format!("{heading} {}", wording::title(plan));
    let outcome = run.map(|run| summary::outcome(run.summary, run.summary.elapsed, run.exit));
    let outcome = tag("p").class("outcome").text(outcome.unwrap_or_else(|| changes::tally(&page.entries)));
    let mut findings: Vec<&Finding> = plan.findings.iter().collect();
    findings.extend(run.iter().flat_map(|run| run.summary.findings.iter().chain(run.findings)));
    findings.sort_by_key(|finding| finding.severity);
    let mut seen = BTreeSet::new();
    findings.retain(|finding| seen.insert(finding.to_string()));
    let (errors, others) = findings.split_at(findings.partition_point(|finding| finding.is_error()));

    let body = tag("main")
        .child(tag("h1").text(&title))
        .child(outcome.class_if(!errors.is_empty() || run.is_some_and(|run| run.exit.is_some()), "failed"))
        .child(tag("p").class("aside").text(format!("On {place}")))
        .children(section("Errors", errors.iter().map(|it| finding(it))))
        .children(section("Assumptions", rehearsed.into_iter().flatten().map(|it| tag("p").text(it))))
        .children(section("Disruptive", plan.disruptions().iter().map(|it| tag("p").class("warning").text(it))))
        .children(section("Order", page.order(steps.as_ref().unwrap_or(&components))))
        .children(section(if run.is_some() { "Critical path" } else { "Expected critical path" }, page.critical_path()))
        .children(section(if run.is_some() { "Timeline" } else { "Components" }, page.components(&components)))
        .children(section("No longer in the stack", page.pruned()))
        .children(section("Findings", others.iter().map(|it| finding(it))));
    html::page(&title, &body, mask)
}

impl Page<'_> {
    fn order(&self, diagram: &Diagram) -> impl Iterator<Item = Element> {
        let has_failed = |node: &Node| {
            let is_in_node = |step: &StepId| {
                node.step.map_or(self.plan.graph[*step].component == node.component, |own| own == *step)
            };
            self.plan.graph.ids().filter(is_in_node).any(|step| self.has_failed(step))
        };
        let key = [("critical", "critical path"), ("", "waits for"), ("soft", "goes after, if it can")];
        let legend = tag("p")
            .class("aside legend")
            .children(key.map(|(class, words)| tag("span").child(tag("i").class(class)).text(words)))
            .text("Click an arrow for its reasons, and a box for its objects.");
        picture::of(diagram, has_failed).into_iter().chain([legend])
    }

    fn has_failed(&self, step: StepId) -> bool {
        self.timeline.as_ref().and_then(|timeline| timeline.span(step)).is_some_and(|span| !span.is_ready)
    }

    fn critical_path(&self) -> Option<Element> {
        let links = wording::links(self.plan, &self.critical);
        let row = |(step, why): &(StepId, String)| {
            tag("tr").children([
                tag("td").class("aside short").text(&self.plan.stack.components[self.plan.graph[*step].component].name),
                tag("td").child(self.link(*step)),
                tag("td").class("aside").text(why),
                tag("td").class("short").text(self.timeline.as_ref().map(|it| it.words(&[*step])).unwrap_or_default()),
            ])
        };
        (!links.is_empty()).then(|| tag("table").class("chain").children(links.iter().map(row)))
    }

    fn link(&self, step: StepId) -> Element {
        let target = match self.plan.graph[step].action {
            bringup_plan::Action::Finish => format!("#component-{}", self.plan.graph[step].component),
            _ => format!("#step-{}", step.0),
        };
        tag("a").with("href", target).text(self.plan.describe(step))
    }
}
