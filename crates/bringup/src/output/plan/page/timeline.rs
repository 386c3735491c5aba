//! When each step of a run began and ended.

use std::collections::BTreeMap;
use std::time::Duration;

use bringup_plan::{Plan, StepId};
use bringup_run::{Interval, Summary};

use crate::output::html::{Element, tag};

pub(super) struct Timeline<'a> {
    summary: &'a Summary,
    /// By component and subject, as a summary names them.
    steps: BTreeMap<(&'a str, String), StepId>,
    spans: BTreeMap<StepId, &'a Interval>,
}

impl<'a> Timeline<'a> {
    pub(super) fn new(plan: &'a Plan, summary: &'a Summary) -> Self {
        let name = |step| (plan.stack.components[plan.graph[step].component].name.as_str(), plan.describe(step));
        let mut timeline =
            Self { summary, steps: plan.graph.ids().map(|step| (name(step), step)).collect(), spans: BTreeMap::new() };
        timeline.spans = summary.timeline.iter().filter_map(|span| Some((timeline.step_of(span)?, span))).collect();
        timeline
    }

    fn step_of(&self, span: &'a Interval) -> Option<StepId> {
        self.steps.get(&(span.component.as_str(), span.subject.clone())).copied()
    }

    pub(super) fn critical_path(&self) -> Vec<StepId> {
        self.summary.critical_path.iter().filter_map(|span| self.step_of(span)).collect()
    }

    pub(super) fn span(&self, step: StepId) -> Option<&'a Interval> {
        self.spans.get(&step).copied()
    }

    /// From the first start to the last end of these steps.
    pub(super) fn words(&self, steps: &[StepId]) -> String {
        let spans = || steps.iter().filter_map(|step| self.span(*step));
        match spans().map(|span| span.started).min().zip(spans().map(|span| span.ended).max()) {
            Some((started, ended)) => format!("{:.1} to {:.1} s", started.as_secs_f64(), ended.as_secs_f64()),
            None => "not started".to_owned(),
        }
    }

    /// One bar for each step, with the critical ones on top.
    pub(super) fn track(&self, steps: &[StepId], critical: &[StepId]) -> Element {
        let percent =
            |time: Duration| 100.0 * time.div_duration_f64(self.summary.elapsed.max(Duration::from_millis(1)));
        let bar = |step: &StepId| {
            let span = self.span(*step)?;
            let place = format!(
                "left:{:.2}%;width:{:.2}%",
                percent(span.started),
                percent(span.ended.saturating_sub(span.started))
            );
            Some(
                tag("i")
                    .class_if(critical.contains(step), "critical")
                    .class_if(!span.is_ready, "failed")
                    .with("style", place),
            )
        };
        tag("span").class("track").children(steps.iter().filter_map(bar))
    }

    pub(super) fn axis(&self) -> Element {
        let mark =
            |quarter: u32| tag("span").text(format!("{:.1} s", (self.summary.elapsed * quarter / 4).as_secs_f64()));
        tag("div").class("axis aside").child(tag("span").children((0..=4).map(mark)))
    }
}
