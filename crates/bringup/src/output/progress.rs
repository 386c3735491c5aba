//! An install as it goes: live lines on a terminal, plain ones in a log, or events.

use std::collections::BTreeMap;
use std::sync::{Mutex, PoisonError};
use std::time::Duration;

use bringup_cluster::Cluster;
use bringup_model::{Finding, count};
use bringup_plan::Plan;
use bringup_run::{Event, Outcome, Status, Summary};
use indicatif::{ProgressBar, ProgressStyle};
use serde_json::json;

use super::{Format, Printer, shapes, summary};
use crate::failure::Exit;

pub(crate) struct Progress {
    printer: Printer,
    /// By component. Empty unless there is a terminal.
    bars: BTreeMap<String, ProgressBar>,
    /// By component, what the log last said of it, and how many objects were done at its last event.
    logged: Mutex<BTreeMap<String, (String, usize)>>,
    summary: fn(&Summary, Duration, Option<Exit>) -> Vec<String>,
    last_event: &'static str,
}

impl Progress {
    /// A rollback that follows a failure has events of its own for its start and its end, so that an apply has one of each.
    pub(crate) fn start(printer: &Printer, plan: &Plan, cluster: &Cluster, follows_failure: bool) -> Self {
        let names: Vec<&String> = plan.components().map(|(_, component)| &component.name).collect();
        let objects = plan.items.active().count();
        let what = format!("{} of {}", count(objects, "object"), count(names.len(), "component"));
        let to = plan.options.rollback.as_ref().map(|rollback| rollback.to);
        printer.say(&match to {
            Some(Some(number)) => format!("Rolling {what} back to revision {number} on {cluster}"),
            Some(None) => format!("Rolling {what} back to their deployed Helm releases on {cluster}"),
            None => format!("Applying {what} to {cluster}"),
        });
        let (first_event, last_event) =
            if follows_failure { ("rolling-back", "rolled-back") } else { ("started", "finished") };
        printer.event(
            first_event,
            json!({"context": cluster.context, "server": cluster.server, "components": names, "objects": objects, "restores": to}),
        );
        let width = names.iter().map(|name| name.chars().count()).max().unwrap_or_default();
        let bar = |name: &String| {
            let bar = printer.bars.add(ProgressBar::no_length().with_style(style("{spinner:.cyan}")));
            bar.set_prefix(printer.mask.clean(&format!("{name:width$}")));
            bar.enable_steady_tick(Duration::from_millis(120));
            (name.clone(), bar)
        };
        let bars = names.into_iter().filter(|_| !printer.bars.is_hidden()).map(bar).collect();
        let summary = if to.is_some() { summary::of_rollback } else { summary::of_install };
        Self { printer: printer.clone(), bars, logged: Mutex::default(), summary, last_event }
    }

    pub(crate) fn of_deletion(printer: &Printer, plan: &Plan, cluster: &Cluster) -> Self {
        let objects = plan.removal.objects.len();
        printer.say(&format!("Deleting {} from {cluster}", count(objects, "object")));
        printer.event("started", json!({"context": cluster.context, "server": cluster.server, "objects": objects}));
        Self {
            printer: printer.clone(),
            bars: BTreeMap::new(),
            logged: Mutex::default(),
            summary: summary::of_deletion,
            last_event: "finished",
        }
    }

    pub(crate) fn show(&self, event: &Event) {
        if self.printer.format == Format::Events {
            let (name, fields) = shapes::event(event);
            return self.printer.event(name, fields);
        }
        match event {
            Event::Locked { holder } => self.printer.say(&format!(
                "Waiting for the lock, which is held by {holder}. If that run has died, the lock expires within 30 s"
            )),
            // A note of the run may carry a log, which no later command would show.
            Event::Finding(finding) if !finding.notes.is_empty() => self.printer.in_full(finding),
            Event::Finding(finding) => self.printer.aside(finding),
            Event::Component { component, status, done, total } => {
                match self.bars.get(component).filter(|bar| !bar.is_finished()) {
                    Some(bar) => self.draw(bar, status, *done, *total),
                    None if *status != Status::Working => self.log_status(component, &words(status), *done),
                    None => {}
                }
            }
            Event::Uninstalled { component, release } => self.log(component, &format!("release {release} uninstalled")),
            Event::Applied { component, object, outcome }
                if self.bars.is_empty() && *outcome != Outcome::Unchanged || *outcome == Outcome::Deleted =>
            {
                self.log(component, &format!("{object} {}", outcome.word()));
            }
            Event::Applied { .. } | Event::Ready { .. } => {}
        }
    }

    fn draw(&self, bar: &ProgressBar, status: &Status, done: usize, total: usize) {
        bar.set_length(total as u64);
        bar.set_position(done as u64);
        bar.set_message(self.printer.mask.clean(&words(status)).replace('\n', " "));
        let mark = match status {
            Status::Working | Status::Waiting { .. } => return,
            Status::Ready => "✓",
            Status::Failed => "✗",
            Status::HeldBack => "-",
        };
        bar.set_style(style(mark));
        bar.abandon();
    }

    /// An event that only counts further objects gets no line.
    fn log_status(&self, component: &str, text: &str, done: usize) {
        let mut logged = self.logged.lock().unwrap_or_else(PoisonError::into_inner);
        let earlier = logged.insert(component.to_owned(), (text.to_owned(), done));
        if earlier.is_none_or(|(earlier_text, earlier_done)| earlier_text != text || earlier_done == done) {
            self.log(component, text);
        }
    }

    fn log(&self, component: &str, text: &str) {
        self.printer.say(&format!("[{:6.1}s] {component}: {text}", self.printer.started.elapsed().as_secs_f64()));
    }

    /// `untold` are the findings that ended the run from outside its steps.
    pub(crate) fn end(&self, summary: &Summary, untold: &[Finding], exit: Option<Exit>) {
        self.bars.values().for_each(ProgressBar::finish_and_clear);
        untold.iter().for_each(|finding| self.printer.aside(finding));
        self.printer.say(&(self.summary)(summary, self.printer.started.elapsed(), exit).join("\n"));
        self.printer.event(self.last_event, shapes::report(summary, exit.map_or(0, |exit| exit as u8)));
    }
}

pub(super) fn style(mark: &str) -> ProgressStyle {
    let template = format!("{mark} {{prefix:.bold}} {{pos:>4}}/{{len:4}} {{wide_msg}}");
    ProgressStyle::with_template(&template).unwrap_or_else(|_| ProgressStyle::default_spinner())
}

fn words(status: &Status) -> String {
    match status {
        Status::Working => "applying".to_owned(),
        Status::Waiting { subject, reason } => match reason.strip_prefix(&format!("{subject} ")) {
            Some(rest) => format!("waiting for {subject}: it {rest}"),
            None => format!("waiting for {subject}: {reason}"),
        },
        Status::Ready => "ready".to_owned(),
        Status::Failed => "failed".to_owned(),
        Status::HeldBack => "held back".to_owned(),
    }
}
