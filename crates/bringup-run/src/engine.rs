//! Takes each input to the step that it concerns, and then starts whatever can start.

use std::sync::Arc;

use bringup_model::{ObjectKey, kinds};
use bringup_plan::{Live, Plan, Query, StepId};

use crate::diagnoser::Diagnoser;
use crate::event::Summary;
use crate::progress::Announcer;
use crate::protocol::{Effect, Input, Observation, Reply, Settings, Time};
use crate::replan::Replanner;
use crate::run::Run;
use crate::state::State;
use crate::{deadlines, timeline, work};

const PARALLEL_REQUESTS: usize = 16;

pub struct Engine {
    run: Run,
    replanner: Replanner,
    diagnoser: Diagnoser,
    announcer: Announcer,
    has_ended: bool,
}

impl Engine {
    /// The plan must have passed its checks. It installs and then prunes, or deletes if its options say so.
    pub fn new(plan: &Arc<Plan>, settings: Settings) -> Self {
        let (replanner, diagnoser, announcer) = Default::default();
        Self { run: Run::new(plan, settings), replanner, diagnoser, announcer, has_ended: false }
    }

    /// The effects are to be performed in their order.
    pub fn on(&mut self, now: Time, inputs: impl IntoIterator<Item = Input>) -> Vec<Effect> {
        if self.has_ended {
            return Vec::new();
        }
        self.run.now = now;
        let (mut is_tick, mut has_news) = (false, false);
        for input in inputs {
            is_tick |= matches!(input, Input::Tick);
            has_news |= !matches!(input, Input::Reply(..));
            self.take(input);
        }
        if has_news {
            let active: Vec<StepId> = self.run.steps.active().collect();
            active.into_iter().for_each(|step| work::examine(&mut self.run, step));
        }
        if is_tick && !self.replanner.is_asking() {
            self.diagnoser.look(&mut self.run);
            deadlines::enforce(&mut self.run);
        }
        self.start_what_can();
        if !self.diagnoser.is_reading_logs() {
            self.replanner.ask_if_due(&mut self.run);
        }
        self.has_ended = self.run.steps.are_over()
            && self.run.outstanding.is_empty()
            && !self.diagnoser.is_reading_logs()
            && !self.replanner.is_asking();
        if is_tick || self.has_ended {
            self.announcer.announce(&mut self.run, &self.diagnoser);
        }
        if self.has_ended {
            timeline::sum_up(&mut self.run);
            self.run.push(Effect::End);
        }
        self.run.take_effects()
    }

    /// It is not complete if the run is broken off before its end.
    pub fn into_summary(self, now: Time) -> Summary {
        Summary { elapsed: now, ..self.run.summary }
    }

    fn take(&mut self, input: Input) {
        let run = &mut self.run;
        match input {
            Input::Tick => {}
            Input::Reply(ticket, reply) => match (run.outstanding.remove(&ticket), reply) {
                (Some(step), reply) => {
                    if let Ok(Reply::Locked { are_facts_stale: true }) = reply {
                        self.replanner.note_stale_facts();
                    }
                    work::conclude(run, step, reply);
                }
                (None, Ok(Reply::Logs(logs))) => self.diagnoser.report(run, ticket, &logs),
                (None, _) => self.diagnoser.report(run, ticket, &[]),
            },
            Input::Observed(observation) => observe(run, observation),
            Input::Replanned(answer) => {
                self.replanner.take_answer(run, answer);
                self.diagnoser.forget_steps();
            }
        }
    }

    fn start_what_can(&mut self) {
        let run = &mut self.run;
        let (mut previous, mut is_paused) = (None, self.replanner.is_needed(run));
        let limit = run.settings.in_flight_for(PARALLEL_REQUESTS);
        while let Some(step) = run.steps.next_runnable(previous).filter(|_| run.outstanding.len() < limit) {
            let is_due = run.steps[step].state.retry().is_none_or(|retry| retry.at <= run.now);
            // All the components that can be resolved are, so that they share one new plan.
            if is_due && (!is_paused || work::needs_only_a_plan(run, step)) {
                work::start(run, step);
                is_paused |= matches!(run.steps[step].state, State::NeedsPlan);
            }
            // A step that needed no request may have freed more urgent ones.
            let state = &run.steps[step].state;
            previous = Some(step).filter(|_| state.is_unsent() || matches!(state, State::Sending(_)));
        }
    }
}

fn observe(run: &mut Run, observation: Observation) {
    let see = |run: &mut Run, key: &ObjectKey, object: &Arc<Live>, is_gone| {
        run.view.on_event(key, run.now);
        run.steps.visit_objects(&Query::one(key), |tracked| tracked.see(object, is_gone));
    };
    match observation {
        Observation::Listed(query, objects, version) => {
            run.view.on_listed(&query, objects, run.now);
            run.steps.visit_objects(&query, |tracked| {
                let listed = run.view.store.shared(&tracked.key);
                let uid = |object: Option<&Arc<Live>>| object.map(|it| it.uid.clone());
                if !query.is_filtered() && uid(listed.as_ref()) != uid(tracked.latest.as_ref()) {
                    tracked.miss(&version);
                }
                listed.inspect(|object| tracked.see(object, false));
            });
        }
        Observation::Changed(object) => {
            let key = ObjectKey::of(&object);
            run.view.note_change(&object, run.now);
            run.view.store.insert(object);
            run.view.store.shared(&key).inspect(|object| see(run, &key, object, false));
        }
        Observation::Deleted(object) => {
            let key = ObjectKey::of(&object);
            run.view.store.remove(&key);
            let object = Live::new(object);
            see(run, &key, &object, true);
            run.view.last_states.extend((key.kind == kinds::JOB).then_some((key, object)));
        }
        Observation::Vanished(key) => run.view.store.remove(&key),
        Observation::CrdChanged => work::look_for_kinds_soon(run),
        Observation::Refused(query, error) => run.view.on_refused(&query, error, run.now),
    }
}
