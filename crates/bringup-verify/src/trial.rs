//! One test on some nodes, and how far its pods have come.

use bringup_model::{Finding, Json};
use serde_json::Value;

/// Marks all that a run makes.
pub const RUN_LABEL: &str = "bringup/verify";
pub const CONTAINER: &str = "verify";

#[derive(Debug)]
pub struct Trial {
    pub nodes: Vec<String>,
    pub job: Value,
    /// It is to be owned by the Job.
    pub service: Option<Value>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Stage {
    Starting,
    /// The scheduler finds no room on these nodes.
    Unplaced(Vec<String>),
    /// These nodes have put a pod out in favour of other work.
    Displaced(Vec<String>),
    Running,
    /// All have succeeded, or one has failed, for which the others would wait in vain.
    Over,
}

#[derive(Debug)]
pub enum Outcome {
    /// Its pods have ended, or are given up.
    Ran(Vec<PodLog>),
    /// Its pods can't start, for this cause.
    Blocked(Box<Finding>),
    /// Other work has taken these nodes since they were read.
    Crowded(Vec<String>),
}

#[derive(Debug)]
pub struct PodLog {
    pub pod: Value,
    pub lines: Vec<String>,
}

impl Trial {
    pub fn stage(&self, pods: &[&Value]) -> Stage {
        let in_phase =
            |phases: &[&str]| pods.iter().filter(|it| phases.contains(&it.text_or_empty("status.phase"))).count();
        let is_displaced = |pod: &&&Value| {
            pod.at("status.phase") != "Succeeded"
                && (pod.is_terminating()
                    || pod.holds("DisruptionTarget")
                    || pod.text_or_empty("status.reason").starts_with("OutOf"))
        };
        let displaced: Vec<_> = pods.iter().filter(is_displaced).filter_map(|pod| pod.text("spec.nodeName")).collect();
        let is_unplaced =
            |pod: &&Value| pod.condition("PodScheduled").is_some_and(|it| it["reason"] == "Unschedulable");
        if !displaced.is_empty() {
            Stage::Displaced(displaced.into_iter().map(str::to_owned).collect())
        } else if in_phase(&["Failed"]) > 0 || in_phase(&["Succeeded"]) >= self.nodes.len() {
            Stage::Over
        } else if in_phase(&["Running", "Succeeded"]) >= self.nodes.len() {
            Stage::Running
        } else if pods.iter().any(is_unplaced) {
            let is_empty = |node: &&String| pods.iter().all(|pod| pod.at("spec.nodeName") != *node);
            Stage::Unplaced(self.nodes.iter().filter(is_empty).cloned().collect())
        } else {
            Stage::Starting
        }
    }
}
