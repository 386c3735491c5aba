//! Runs a plan's graph.
//!
//! One loop owns all state. Requests run as tasks and watches as streams, and both only report back to it.

mod deletion;
mod diagnose;
mod failure;
mod inventory;
mod nudge;
mod olm;
mod progress;
mod recheck;
mod removal;
mod start;
mod state;
mod verify;
mod wait;

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;
use std::time::Duration;

use bringup_model::{ApiError, ApiResource, Fault, Finding, GroupKind, ObjectKey};
use bringup_plan::{Plan, Query, StepId, Store};
use tokio::task::JoinSet;
use tokio::time::{Instant, MissedTickBehavior, interval, timeout};

use self::inventory::Ledger;
use self::state::{Phase, State, Steps};
use crate::api::{Observation, Watches};
use crate::lock::Lock;
use crate::rules::LOCK_HELD;
use crate::{Cluster, Event, Events, Report, write};

const TICK: Duration = Duration::from_millis(100);
const REST_PER_STEP: Duration = Duration::from_micros(40);

#[derive(Clone, Debug)]
pub struct Settings {
    /// For each object, from when its prerequisites hold. A component's own `timeout` goes first.
    pub timeout: Duration,
    pub lock_timeout: Duration,
}

/// Why [`Installer::run`] returned.
#[derive(Debug, PartialEq, Eq)]
pub enum Stage {
    /// It is these deferred components' turn. Resolve them, plan again, and go on with that plan.
    Due(Vec<String>),
    /// Another run came between the reading of the facts and the lock. Read them and plan again.
    Stale,
    Ended,
}

/// An install, which may run several plans in turn.
pub struct Installer {
    cluster: Cluster,
    settings: Settings,
    events: Events,
    started: Instant,
    lock: Option<Lock>,
    ledger: Option<Ledger>,
    /// Whether the inventory lists all that the current plan may create.
    is_widened: bool,
    watches: Watches,
    /// The facts, kept current by the watches.
    store: Store,
    /// The followed queries that have had their first answer.
    answered: BTreeSet<Query>,
    /// Why a followed query can't be read.
    unreadable: BTreeMap<Query, ApiError>,
    /// Kinds that have appeared at run time.
    discovered: BTreeMap<(GroupKind, String), ApiResource>,
    /// The steps of earlier plans, by their descriptions.
    earlier: BTreeMap<String, State>,
    /// By component.
    announced: BTreeMap<usize, progress::Announced>,
    /// OLM's objects that are being changed, each with the step that does so and whether it has.
    amended: BTreeMap<ObjectKey, (StepId, bool)>,
    lookout: diagnose::Lookout,
    report: Report,
}

/// The work on one plan.
struct Run<'a> {
    installer: &'a mut Installer,
    plan: Arc<Plan>,
    steps: Steps,
    /// The steps that have an object in the cluster.
    by_key: BTreeMap<ObjectKey, Vec<StepId>>,
    tasks: JoinSet<(StepId, Result<Done, Setback>)>,
    /// The steps for which a task is at work.
    busy: BTreeSet<StepId>,
    nudged: BTreeSet<StepId>,
}

/// What a step's task has achieved.
enum Done {
    Written(write::Written),
    /// The step has no object, and its work is done.
    Finished,
    Verified(verify::Proof),
    /// One of OLM's objects was changed for a Subscription.
    Amended(ObjectKey),
}

pub(crate) enum Setback {
    /// It is worth trying again, for this long since the first setback. `None` leaves it to the step's timeout.
    NotYet(ApiError, Option<Duration>),
    Refused(ApiError),
}

impl From<ApiError> for Setback {
    fn from(error: ApiError) -> Self {
        write::classify(error)
    }
}

impl Installer {
    pub fn new(cluster: Cluster, settings: Settings, events: Events) -> Self {
        Self {
            watches: Watches::new(cluster.clone()),
            cluster,
            settings,
            events,
            started: Instant::now(),
            lock: None,
            ledger: None,
            is_widened: false,
            store: Store::default(),
            answered: BTreeSet::new(),
            unreadable: BTreeMap::new(),
            discovered: BTreeMap::new(),
            earlier: BTreeMap::new(),
            announced: BTreeMap::new(),
            amended: BTreeMap::new(),
            lookout: diagnose::Lookout::default(),
            report: Report::default(),
        }
    }

    /// An error means that the run couldn't go on at all. A step's failure is a finding in the report.
    pub async fn run(&mut self, plan: &Arc<Plan>) -> Result<Stage, Fault> {
        self.is_widened = false;
        let stage = self.run_graph(plan).await?;
        match stage {
            Stage::Ended if self.is_widened => self.prune(plan).await?,
            Stage::Stale => self.earlier.clear(),
            _ => {}
        }
        Ok(stage)
    }

    async fn run_graph(&mut self, plan: &Arc<Plan>) -> Result<Stage, Fault> {
        if self.earlier.is_empty() {
            self.store = plan.facts.store.clone();
        }
        let steps = Steps::new(plan, std::mem::take(&mut self.earlier));
        let mut by_key: BTreeMap<ObjectKey, Vec<StepId>> = BTreeMap::new();
        for step in plan.graph.ids() {
            steps[step].key.iter().for_each(|key| by_key.entry(key.clone()).or_default().push(step));
        }
        let mut run = Run {
            installer: self,
            plan: plan.clone(),
            steps,
            by_key,
            tasks: JoinSet::new(),
            busy: BTreeSet::new(),
            nudged: BTreeSet::new(),
        };
        let stage = run.until_stage_ends().await?;
        if stage == Stage::Ended {
            run.clean_up_after_failures().await;
            run.sum_up();
        }
        let states = run.steps.into_states();
        self.earlier = states.into_iter().map(|(step, state)| (plan.describe(step), state)).collect();
        Ok(stage)
    }

    /// Gives the lock back. It is also the way to end an interrupted run.
    pub async fn finish(mut self) -> Report {
        if let Some(lock) = self.lock.take() {
            timeout(Duration::from_secs(3), lock.release()).await.ok();
        }
        Report { elapsed: self.started.elapsed(), ..self.report }
    }

    /// What goes before a plan's first write. False if its facts are stale.
    async fn begin(&mut self, plan: &Plan) -> Result<bool, Fault> {
        let is_first = self.lock.is_none();
        self.hold_lock().await?;
        if is_first && self.lock.as_ref().is_some_and(|lock| lock.outdates(&plan.facts)) {
            return Ok(false);
        }
        if !self.is_widened {
            self.ledger = self.ledger.take().or_else(|| Ledger::of(plan));
            self.change_inventory(|inventory| *inventory = plan.inventory_during()).await?;
            self.is_widened = true;
        }
        Ok(true)
    }

    fn tell(&mut self, finding: Finding) {
        (self.events)(Event::Finding(Box::new(finding.clone())));
        self.report.findings.push(finding);
    }

    async fn hold_lock(&mut self) -> Result<(), Fault> {
        match &self.lock {
            None => self.lock = Some(Lock::acquire(&self.cluster, self.settings.lock_timeout, &self.events).await?),
            Some(lock) if lock.is_lost() => {
                return Err(LOCK_HELD.error("another run has taken the lock from this one").into());
            }
            Some(_) => {}
        }
        Ok(())
    }
}

impl Run<'_> {
    async fn until_stage_ends(&mut self) -> Result<Stage, Fault> {
        let mut ticks = interval(TICK);
        ticks.set_missed_tick_behavior(MissedTickBehavior::Delay);
        // Each announcement looks at every step, so a long run of many steps would spend its time on them.
        let rest_between_announcements = REST_PER_STEP * self.plan.graph.steps.len().try_into().unwrap_or(u32::MAX);
        let mut announced_at = Instant::now();
        // The lock is a namespaced object too, so admission's own CRDs go before it.
        let admission_crds = self.plan.missing_admission_crds();
        let mut before_lock: Vec<StepId> = self.plan.graph.ids().collect();
        before_lock.retain(|step| self.plan.graph[*step].item().is_some_and(|item| admission_crds.contains(&item)));
        loop {
            let is_admission_ready =
                before_lock.iter().all(|step| self.steps[*step].phase == Phase::Ready || !self.steps.may_start(*step));
            if is_admission_ready
                && before_lock.iter().all(|step| self.steps[*step].phase != Phase::Failed)
                && !self.installer.begin(&self.plan).await?
            {
                return Ok(Stage::Stale);
            }
            let due = self.start_what_can(self.installer.lock.is_none().then_some(&before_lock));
            let is_stuck_before_lock = is_admission_ready && self.installer.lock.is_none();
            if self.tasks.is_empty() && !due.is_empty() {
                return Ok(Stage::Due(due));
            } else if self.tasks.is_empty() && (self.steps.are_over() || is_stuck_before_lock) && self.recheck().await?
            {
                return Ok(Stage::Ended);
            }
            tokio::select! {
                Some(ended) = self.tasks.join_next() => {
                    let (step, result) = ended.unwrap_or_else(|error| std::panic::resume_unwind(error.into_panic()));
                    self.conclude(step, result)?;
                }
                Some(observation) = self.installer.watches.observations.recv() => {
                    self.observe(observation)?;
                    while let Ok(observation) = self.installer.watches.observations.try_recv() {
                        self.observe(observation)?;
                    }
                    self.examine_all();
                }
                _ = ticks.tick() => {
                    self.examine_all();
                    self.diagnose().await;
                    self.nudge_crds();
                    self.enforce_deadlines();
                    if announced_at.elapsed() >= rest_between_announcements {
                        self.announce();
                        announced_at = Instant::now();
                    }
                }
            }
        }
    }

    fn conclude(&mut self, step: StepId, result: Result<Done, Setback>) -> Result<(), Fault> {
        self.busy.remove(&step);
        match result {
            Err(Setback::Refused(error)) if error.is_fatal() => {
                return Err(self.installer.cluster.fault(&error, "install"));
            }
            _ if self.steps[step].phase.is_over() => {}
            Ok(Done::Written(written)) => self.on_written(step, written),
            Ok(Done::Finished) => self.become_ready(step),
            Ok(Done::Verified(proof)) => self.on_verified(step, proof),
            Ok(Done::Amended(key)) => self.on_amended(step, key),
            Err(Setback::NotYet(error, patience)) => self.try_later(step, &error, patience),
            Err(Setback::Refused(error)) => self.fail_with_refusal(step, &error),
        }
        Ok(())
    }

    fn observe(&mut self, observation: Observation) -> Result<(), Fault> {
        match observation {
            Observation::Listed(query, objects) => {
                let keys: Vec<_> = objects.iter().map(ObjectKey::of).collect();
                self.installer.store.record(&query, objects);
                self.installer.unreadable.remove(&query);
                self.installer.answered.insert(query);
                keys.iter().for_each(|key| self.refresh(key));
            }
            Observation::Changed(object) => {
                let key = ObjectKey::of(&object);
                self.installer.store.insert(object);
                self.refresh(&key);
            }
            Observation::Deleted(object) => self.on_deleted(object),
            Observation::Vanished(key) => self.installer.store.remove(&key),
            Observation::Noticed => self.verify_kinds_soon(),
            Observation::Refused(_, error) if error.is_fatal() => {
                return Err(self.installer.cluster.fault(&error, "watch"));
            }
            Observation::Refused(query, error) => {
                self.installer.answered.insert(query.clone());
                self.installer.unreadable.insert(query, error);
            }
        }
        Ok(())
    }

    fn spawn(&mut self, step: StepId, work: impl Future<Output = Result<Done, Setback>> + Send + 'static) {
        self.busy.insert(step);
        self.tasks.spawn(async move { (step, work.await) });
    }

    /// Keeps the store current for a query, if its kind is served.
    fn follow(&mut self, query: Query) {
        if let Some(resource) = self.plan.apis.preferred(&query.kind) {
            self.installer.watches.follow(resource, query);
        }
    }

    fn component_name(&self, step: StepId) -> String {
        self.plan.stack.components[self.plan.graph[step].component].name.clone()
    }

    fn tell(&mut self, finding: Finding) {
        self.installer.tell(finding);
    }
}
