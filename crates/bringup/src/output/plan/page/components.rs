//! Components that open into their objects.

use bringup_plan::{Action, Because, Edge, StepId};

use super::Page;
use crate::output::html::{Element, tag};
use crate::output::plan::changes::{self, Entry, Planned};
use crate::output::plan::diagram::{Diagram, Node};
use crate::output::plan::wording;

/// Of the steps that one waits for with the same reason, more than these are folded away.
const MOST_LINKS: usize = 3;

impl Page<'_> {
    pub(super) fn components(&self, diagram: &Diagram) -> Vec<Element> {
        let in_order = self.plan.graph.in_stages();
        let component = |node: &Node| {
            let is_own = |step: &StepId| {
                self.plan.graph[*step].component == node.component && self.plan.graph[*step].action != Action::Finish
            };
            self.component(node, &in_order.iter().copied().filter(is_own).collect::<Vec<_>>())
        };
        self.timeline.iter().map(super::Timeline::axis).chain(diagram.nodes.iter().map(component)).collect()
    }

    fn component(&self, node: &Node, steps: &[StepId]) -> Element {
        let name = &self.plan.stack.components[node.component].name;
        let state = if let Some(timeline) = &self.timeline {
            vec![timeline.track(steps, &self.critical), tag("span").class("time").text(timeline.words(steps))]
        } else {
            let own = self.entries.iter().filter(|entry| entry.component == name && entry.item.is_some());
            vec![tag("span").class("aside").text(changes::tally(own))]
        };
        let summary = tag("summary").child(tag("strong").text(name)).children(state);
        // A browser opens the `details` around what a link points at, so the target is the table.
        let table = tag("table").with("id", format!("component-{}", node.component));
        tag("details")
            .class("component")
            .class_if(node.is_critical, "critical")
            .class_if(steps.iter().any(|step| self.has_failed(*step)), "failed")
            .children([summary, table.children(steps.iter().map(|step| self.row(*step)))])
    }

    fn row(&self, step: StepId) -> Element {
        let item = self.plan.graph[step].item();
        let entry = item.and_then(|item| self.positions.get(&item)).map(|position| &self.entries[*position]);
        let subject = entry.map_or_else(|| tag("td").text(self.plan.describe(step)), object);
        let timing = self.timeline.iter().map(|timeline| {
            let words = [if self.has_failed(step) { "not ready, " } else { "" }, &timeline.words(&[step])].concat();
            tag("td")
                .class("timing")
                .children([timeline.track(&[step], &self.critical), tag("span").class("aside").text(words)])
        });
        tag("tr")
            .with("id", format!("step-{}", step.0))
            .class_if(self.critical.contains(&step), "critical")
            .children([badge(entry.map_or(Planned::Await, |entry| entry.planned)), subject, self.waits(step)])
            .children(timing)
    }

    fn waits(&self, step: StepId) -> Element {
        let edges = self.plan.graph.edges_into(step).filter(|edge| edge.because != Because::Namespace);
        let wait = |alike: Vec<&Edge>| {
            let links = alike.iter().map(|edge| self.link(edge.from));
            let (verb, reason) = (wording::verb(alike[0]), &alike[0].reason);
            if alike.len() > MOST_LINKS {
                let summary = tag("summary").text(format!("{verb} {} others: {reason}", alike.len()));
                return tag("details").child(summary).children(links.map(|link| tag("div").child(link)));
            }
            let listed = links.enumerate().fold(tag("div").text(verb), |line, (position, link)| {
                line.text(if position == 0 { " " } else { ", " }).child(link)
            });
            listed.text(format!(": {reason}"))
        };
        let avoid =
            |webhook: &StepId| tag("div").text("goes before ").child(self.link(*webhook)).text(", or after it answers");
        let avoided = self.plan.graph[step].avoids.iter().map(avoid);
        tag("td").class("waits aside").children(wording::by_reason(edges).into_iter().map(wait).chain(avoided))
    }

    pub(super) fn pruned(&self) -> Option<Element> {
        let mut gone = self.entries.iter().filter(|entry| entry.item.is_none()).peekable();
        gone.peek()?;
        Some(tag("table").children(gone.map(|entry| tag("tr").children([badge(entry.planned), object(entry)]))))
    }
}

fn badge(planned: Planned) -> Element {
    tag("td").class("short").child(tag("span").class("badge").class(planned.word()).text(planned.word()))
}

fn object(entry: &Entry) -> Element {
    let remarks = entry.remarks.iter().map(|remark| tag("div").class("aside").text(remark));
    let lines: Vec<String> = entry.fields.iter().flat_map(changes::lines).collect();
    let fields = (!lines.is_empty()).then(|| tag("pre").text(lines.join("\n")));
    tag("td").text(entry.object).children(remarks.chain(fields))
}
