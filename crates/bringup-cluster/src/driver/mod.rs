//! The one loop of a run. It gives the engine its inputs, and performs its effects.

mod perform;
mod reread;

use std::collections::VecDeque;
use std::hash::{BuildHasher, RandomState};
use std::sync::Arc;
use std::time::Duration;

use bringup_model::{ApiError, Fault, kinds};
use bringup_plan::Plan;
use bringup_run::{Effect, Engine, Event, Input, Observation, Replan, Request, Settings, Summary, Ticket};
use jiff::Timestamp;
use tokio::task::JoinSet;
use tokio::time::{Instant, sleep_until, timeout};

use crate::Cluster;
use crate::api::{Watches, builtin};
use crate::lock::Lock;

const TICK: Duration = Duration::from_millis(100);
/// On a large cluster a tick takes long, and must not crowd out the install.
const REST_AFTER_TICK: u32 = 5;
const RELEASE_PATIENCE: Duration = Duration::from_secs(3);

/// Called from the run's own task, so it must not block for long.
pub type Events = Arc<dyn Fn(Event) + Send + Sync>;

#[derive(Clone, Copy, Debug)]
pub struct Timeouts {
    /// For each step, from when its prerequisites hold or it last made progress. A component's own `timeout` goes first.
    pub step: Duration,
    /// How long a container without a probe must stay up.
    pub settle: Duration,
    /// For another run to end.
    pub lock: Duration,
}

/// What only the caller can do. It answers through [`Driver::feed`].
#[derive(Debug)]
pub enum Handoff {
    Replan(Replan),
    External { ticket: Ticket, component: String, timeout: Duration },
    End,
}

enum Completed {
    Reply(Input),
    Handoff(Handoff),
}

pub struct Driver {
    cluster: Cluster,
    engine: Engine,
    events: Events,
    lock: Arc<Lock>,
    started: Instant,
    next_tick: Instant,
    watches: Watches,
    requests: JoinSet<Result<Completed, Fault>>,
    inputs: Vec<Input>,
    handoffs: VecDeque<Handoff>,
}

impl Driver {
    pub fn new(cluster: &Cluster, plan: &Arc<Plan>, timeouts: Timeouts, events: Events) -> Self {
        let (Timeouts { step: timeout, settle, .. }, seed) = (timeouts, RandomState::new().hash_one(()));
        let settings = Settings { timeout, settle, started: Timestamp::now(), seed, round_trip: cluster.round_trip() };
        Self {
            cluster: cluster.clone(),
            started: Instant::now(),
            next_tick: Instant::now(),
            engine: Engine::new(plan, settings),
            lock: Arc::new(Lock::new(cluster, timeouts.lock, events.clone())),
            events,
            watches: Watches::new(cluster.clone()),
            requests: JoinSet::new(),
            inputs: Vec::new(),
            handoffs: VecDeque::new(),
        }
    }

    pub fn feed(&mut self, input: Input) {
        self.inputs.push(input);
    }

    /// Runs until the caller is needed. An error means that the run can't go on at all. Nothing is lost by cancelling it.
    pub async fn advance(&mut self) -> Result<Handoff, Fault> {
        loop {
            self.lock.verify()?;
            if let Some(handoff) = self.handoffs.pop_front() {
                return Ok(handoff);
            }
            if self.inputs.is_empty() {
                tokio::select! {
                    Some(ended) = self.requests.join_next() => self.take_completed(ended)?,
                    Some(observation) = self.watches.observations.recv() => self.take_observed(observation)?,
                    () = sleep_until(self.next_tick) => {}
                }
            }
            while let Ok(observation) = self.watches.observations.try_recv() {
                self.take_observed(observation)?;
            }
            while let Some(ended) = self.requests.try_join_next() {
                self.take_completed(ended)?;
            }
            self.turn();
        }
    }

    /// Gives the lock back. It is also the way to end an interrupted run.
    pub async fn finish(mut self) -> Summary {
        self.requests.shutdown().await;
        timeout(RELEASE_PATIENCE, self.lock.release()).await.ok();
        self.engine.into_summary(self.started.elapsed())
    }

    fn turn(&mut self) {
        let now = Instant::now();
        let tick = (now >= self.next_tick).then_some(Input::Tick);
        let is_tick = tick.is_some();
        let effects = self.engine.on(now - self.started, self.inputs.drain(..).chain(tick));
        if is_tick {
            self.next_tick = now + TICK.max(now.elapsed() * REST_AFTER_TICK).min(now.elapsed() + TICK * 10);
        }
        effects.into_iter().for_each(|effect| self.perform(effect));
    }

    fn perform(&mut self, effect: Effect) {
        match effect {
            Effect::Request(ticket, request) => self.spawn(ticket, request),
            Effect::Watch(resource, query) => self.watches.follow(&resource, query),
            Effect::WatchFrom(resource, object) => self.watches.follow_from(&resource, &object),
            Effect::WatchCrds => self.watches.notice(&builtin(&kinds::CRD)),
            Effect::Unwatch(query) => self.watches.stop(&query),
            Effect::Emit(event) => (self.events)(event),
            Effect::Replan(replan) => self.handoffs.push_back(Handoff::Replan(replan)),
            Effect::End => self.handoffs.push_back(Handoff::End),
        }
    }

    fn spawn(&mut self, ticket: Ticket, request: Request) {
        let (cluster, lock) = (self.cluster.clone(), self.lock.clone());
        self.requests.spawn(async move { perform::perform(&cluster, &lock, ticket, request).await });
    }

    fn take_completed(&mut self, ended: Result<Result<Completed, Fault>, tokio::task::JoinError>) -> Result<(), Fault> {
        let result = ended.unwrap_or_else(|error| std::panic::resume_unwind(error.into_panic()));
        // A write that fails for want of the lock has that as its cause.
        self.lock.verify()?;
        match result? {
            Completed::Reply(input) => self.inputs.push(input),
            Completed::Handoff(handoff) => self.handoffs.push_back(handoff),
        }
        Ok(())
    }

    fn take_observed(&mut self, observation: Observation) -> Result<(), Fault> {
        match observation {
            Observation::Refused(_, error) if ApiError::is_fatal(&error) => {
                return Err(self.cluster.fault(&error, "watch"));
            }
            observation => self.inputs.push(Input::Observed(observation)),
        }
        Ok(())
    }
}
