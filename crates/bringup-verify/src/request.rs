//! What is asked for, and the only way to a cluster.

use std::time::Duration;

use bringup_knowledge::Knowledge;
use bringup_model::{Fault, Verification};
use bringup_plan::{Facts, Query};

use crate::pairing::Round;
use crate::trial::{Outcome, Trial};

#[derive(Debug)]
pub struct Request {
    /// Tells this run's objects from all others.
    pub run: String,
    pub namespace: String,
    /// A label selector for the nodes.
    pub selector: Option<String>,
    pub is_quick: bool,
    /// Whether the tests run on any node's CPUs.
    pub is_on_cpus: bool,
    /// Further passes start until this much time has gone by.
    pub duration: Duration,
    /// For the start of each test, the pull of its image included.
    pub timeout: Duration,
    pub settings: Verification,
    pub image_mirror: Vec<(String, String)>,
    pub knowledge: Knowledge,
}

impl Request {
    /// The share of similar nodes' bandwidth under which a node is slow.
    pub(crate) fn least_share(&self) -> f64 {
        1.0 - self.settings.tolerance.unwrap_or(20.0) / 100.0
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Step {
    Nodes,
    Pairs(Round),
    All,
}

pub trait Site {
    /// Adds the answers to the facts, and what couldn't be read to `facts.unread`.
    fn read(&self, queries: Vec<Query>, facts: &mut Facts) -> impl Future<Output = Result<(), Fault>>;

    /// Runs all at once, and gives their outcomes in the same order.
    fn run(&self, step: Step, trials: &[Trial]) -> impl Future<Output = Result<Vec<Outcome>, Fault>>;

    fn elapsed(&self) -> Duration;
}
