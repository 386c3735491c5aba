//! Runs the engine against the world, with random delays, and checks at each effect what must always hold.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;
use std::time::Duration;

use bringup_model::{ApiError, Finding, Json, ObjectKey};
use bringup_plan::gate::{Deleted, Deletion, Intent};
use bringup_plan::inventory::Inventory;
use bringup_plan::{Action, Gate, Live, Milestone, Options, Plan, Query, StepId, Strength};
use bringup_run::rules::REQUEST_FAILED;
use bringup_run::{
    Effect, Engine, Event, Input, ObjectWrite, Observation, Outcome, Replan, Reply, Request, Settings, Summary, Ticket,
    Time, Written,
};
use serde_json::Value;

use crate::dice::Dice;
use crate::stacks::{Kind, Part, stack};
use crate::world::{KNOWLEDGE, World, selects, status_of};

pub(crate) const TIMEOUT: Duration = Duration::from_secs(20);
pub(crate) const SETTLE: Duration = Duration::from_secs(5);
const TICK: Duration = Duration::from_millis(250);

/// The sets hold names of objects or of components.
#[derive(Clone, Debug, Default)]
pub(crate) struct Faults {
    pub(crate) refused: BTreeSet<String>,
    pub(crate) never_ready: BTreeSet<String>,
    /// Playbooks that fail, and deferred components that don't pass their check.
    pub(crate) broken: BTreeSet<String>,
    /// Objects whose finalizer nobody removes.
    pub(crate) stuck: BTreeSet<String>,
    /// One request in this many meets a refusal that passes.
    pub(crate) glitches: Option<usize>,
    pub(crate) webhook_down_until: Option<Time>,
    pub(crate) are_watches_silent: bool,
    pub(crate) are_facts_stale: bool,
    pub(crate) intrusions: Vec<(Time, Intrusion)>,
}

#[derive(Clone, Debug)]
pub(crate) enum Intrusion {
    Delete(ObjectKey),
    /// A body, and the field manager that applies it.
    Apply(Value, &'static str),
    FallOver(ObjectKey),
    Recover(ObjectKey),
    /// What a controller writes: a new object, or these top-level fields and labels of one that is there.
    Put(Value),
}

enum Happening {
    Input(Input),
    Request(Ticket, Request),
    List(Query, u64),
    /// Through the watch of this query and number.
    Deliver(Query, u64, Observation),
    Status(ObjectKey, Value),
    Finalize(ObjectKey),
    Replan(Replan),
    Intrusion(Intrusion),
}

struct Watch {
    number: u64,
    is_listed: bool,
    /// Its events stay in order.
    last_delivery: Time,
}

pub(crate) struct Simulation<'a> {
    pub(crate) world: &'a mut World,
    pub(crate) parts: &'a [Part],
    pub(crate) name: Option<&'a str>,
    pub(crate) deletes: bool,
    pub(crate) faults: Faults,
    pub(crate) dice: Dice,
}

#[derive(Debug, Default)]
pub(crate) struct Trace {
    pub(crate) summary: Summary,
    pub(crate) events: Vec<Event>,
    /// The objects that were written, and the playbooks that were run, in order.
    pub(crate) written: Vec<ObjectKey>,
    pub(crate) played: Vec<String>,
    pub(crate) deleted: Vec<ObjectKey>,
    pub(crate) plans: usize,
    /// Whether all the stack's objects were as wanted when the engine last read them all.
    pub(crate) was_well_when_read: bool,
}

struct Running<'a> {
    setup: Simulation<'a>,
    now: Time,
    queue: BTreeMap<(Time, u64), Happening>,
    serial: u64,
    watches: BTreeMap<Query, Watch>,
    resolved: Vec<String>,
    is_locked: bool,
    inventory: Inventory,
    trace: Trace,
}

impl Simulation<'_> {
    pub(crate) fn run(self) -> Trace {
        let (queue, watches, resolved, inventory, trace) = Default::default();
        let mut run = Running {
            setup: self,
            now: Time::ZERO,
            queue,
            serial: 0,
            watches,
            resolved,
            is_locked: false,
            inventory,
            trace,
        };
        for (at, intrusion) in run.setup.faults.intrusions.clone() {
            run.later(at, Happening::Intrusion(intrusion));
        }
        // The controllers take up what an earlier run has left unready.
        run.setup.world.objects.values().cloned().collect::<Vec<_>>().iter().for_each(|it| run.reconcile(it));
        run.later(Time::ZERO, Happening::Input(Input::Tick));
        let settings = Settings {
            timeout: TIMEOUT,
            settle: SETTLE,
            started: jiff::Timestamp::UNIX_EPOCH,
            seed: run.setup.dice.0,
            round_trip: Duration::ZERO,
        };
        let mut engine = Engine::new(&run.plan(), settings);
        loop {
            let ((at, _), happening) = run.queue.pop_first().unwrap();
            run.now = at;
            assert!(
                at < TIMEOUT * 30,
                "the run doesn't end: {:#?}",
                run.trace.events.iter().rev().take(5).collect::<Vec<_>>()
            );
            let Some(input) = run.happen(happening) else { continue };
            for effect in engine.on(at, [input]) {
                if matches!(effect, Effect::End) {
                    assert!(
                        !run.queue.values().any(|it| matches!(it, Happening::Request(..))),
                        "a request is outstanding"
                    );
                    return Trace { summary: engine.into_summary(at), ..run.trace };
                }
                run.perform(effect);
            }
        }
    }
}

impl Running<'_> {
    fn later(&mut self, delay: Duration, happening: Happening) {
        self.serial += 1;
        self.queue.insert((self.now + delay, self.serial), happening);
    }

    fn soon(&mut self, happening: Happening) {
        let limit = if self.setup.dice.one_in(8) { 900 } else { 40 };
        let delay = self.setup.dice.millis(limit);
        self.later(delay, happening);
    }

    fn plan(&mut self) -> Arc<Plan> {
        let Simulation { world, parts, name, deletes, .. } = &self.setup;
        let options = Options { deletes: *deletes, ..Options::default() };
        let plan = Plan::new(stack(*name, parts, &self.resolved), world.facts(), KNOWLEDGE.clone(), options);
        assert!(!plan.has_errors(), "{:#?}", plan.findings);
        self.inventory = plan.inventories.own.clone();
        self.trace.plans += 1;
        self.note_whether_well();
        Arc::new(plan)
    }

    fn note_whether_well(&mut self) {
        let mut objects = self.setup.parts.iter().flat_map(|part| &part.objects);
        self.trace.was_well_when_read = objects.all(|it| it["kind"] == "Job" || self.setup.world.has(it));
    }

    fn perform(&mut self, effect: Effect) {
        match effect {
            Effect::Request(ticket, request) => {
                self.check(&request);
                let work = matches!(request, Request::External { .. }).then(|| self.setup.dice.millis(4000));
                match work {
                    Some(time) => self.later(time, Happening::Request(ticket, request)),
                    None => self.soon(Happening::Request(ticket, request)),
                }
            }
            Effect::Watch(_, query) => {
                self.watches
                    .insert(query.clone(), Watch { number: self.serial, is_listed: false, last_delivery: self.now });
                self.soon(Happening::List(query, self.serial));
            }
            Effect::WatchFrom(_, known) => {
                let key = ObjectKey::of(&known);
                self.watches
                    .insert(Query::one(&key), Watch { number: self.serial, is_listed: true, last_delivery: self.now });
                self.setup
                    .world
                    .objects
                    .get(&key)
                    .cloned()
                    .inspect(|object| self.announce(object, Observation::Changed));
            }
            Effect::Unwatch(query) => _ = self.watches.remove(&query),
            Effect::Replan(why) => self.soon(Happening::Replan(why)),
            Effect::Emit(event) => {
                if let Event::Ready { object, .. } = &event {
                    assert!(self.setup.world.were_ready.contains(object), "{object} is called ready, and never was");
                }
                self.trace.events.push(event);
            }
            Effect::WatchCrds | Effect::End => {}
        }
    }

    /// What must hold when a request is sent.
    fn check(&self, request: &Request) {
        let only_reads = matches!(request, Request::Reread(_) | Request::ReadLogs(_) | Request::Lock(_));
        assert!(self.is_locked || only_reads, "a write precedes the lock");
        match request {
            Request::Write(ObjectWrite { plan, item, name, .. }) => {
                let (key, component) = (&plan.items[*item].key, &plan.items[*item].component);
                assert!(!key.name.ends_with("-provisional"), "{key} was only provisional");
                assert!(
                    self.setup.name.is_none() || name.is_some() || self.inventory.lists(key),
                    "{key} precedes its inventory"
                );
                let step = plan.graph.ids().find(|step| plan.graph[*step].item() == Some(*item)).unwrap();
                self.assert_prerequisites_hold(plan, step, key);
                if plan.items[*item].events.iter().all(|event| !event.name().ends_with("delete")) {
                    self.assert_needs_were_ready(component);
                }
            }
            Request::External { component, .. } if !self.setup.deletes => self.assert_needs_were_ready(component),
            Request::Delete(_, Deletion { key, intent: Intent::Remove, .. }) if !self.setup.deletes => {
                assert!(self.trace.was_well_when_read, "{key} is pruned though the stack isn't ready");
            }
            _ => {}
        }
    }

    fn assert_prerequisites_hold(&self, plan: &Plan, step: StepId, key: &ObjectKey) {
        for edge in plan.graph.edges_into(step).filter(|it| it.gate == Gate::Start && it.strength != Strength::Hint) {
            match plan.item_at(edge.from) {
                Some(item) if !item.has("metadata.name") => {
                    assert!(self.setup.world.were_ready.iter().any(|it| it.name.starts_with(&item.key.name)));
                }
                Some(item) if edge.reaches == Milestone::Ready => {
                    assert!(
                        self.setup.world.were_ready.contains(&item.key),
                        "{key} precedes the readiness of {}",
                        item.key
                    );
                }
                Some(item) => assert!(
                    self.trace.written.contains(&item.key) || plan.facts.store.get(&item.key).is_some(),
                    "{key} precedes {}",
                    item.key
                ),
                None => {
                    assert_ne!(plan.graph[edge.from].action, Action::Resolve, "{key} precedes a new plan");
                    self.assert_prerequisites_hold(plan, edge.from, key);
                }
            }
        }
    }

    /// By the stack itself, and so across plans.
    fn assert_needs_were_ready(&self, component: &str) {
        let find = |name: &str| self.setup.parts.iter().find(|part| part.name == name).unwrap();
        for needed in find(component).needs.iter().map(|name| find(name)) {
            let was_ready =
                |it: &Value| it["kind"] == "Job" || self.setup.world.were_ready.contains(&ObjectKey::of(it));
            let has_run = needed.kind != Kind::Playbook || self.resolved.contains(&needed.name);
            assert!(has_run && needed.objects.iter().all(was_ready), "`{component}` precedes `{}`", needed.name);
        }
    }

    fn happen(&mut self, happening: Happening) -> Option<Input> {
        let is_current = |query: &Query, number| self.watches.get(query).is_some_and(|it| it.number == number);
        match happening {
            Happening::Input(input) => {
                if matches!(input, Input::Tick) {
                    self.later(TICK, Happening::Input(Input::Tick));
                }
                return Some(input);
            }
            Happening::Deliver(query, number, seen) => {
                return is_current(&query, number).then_some(Input::Observed(seen));
            }
            Happening::List(query, number) if is_current(&query, number) => {
                let listed = Observation::Listed(
                    query.clone(),
                    self.setup.world.list(&query),
                    self.setup.world.version.to_string(),
                );
                self.watches.get_mut(&query).unwrap().is_listed = true;
                self.deliver(query, listed);
            }
            Happening::List(..) => {}
            Happening::Request(ticket, request) => {
                let reply = self.answer(request);
                self.soon(Happening::Input(Input::Reply(ticket, reply)));
            }
            Happening::Status(key, written) => {
                let is_same = |live: &&Value| {
                    ["metadata.uid", "metadata.generation"].iter().all(|it| live.at(it) == written.at(it))
                };
                self.setup.world.objects.get(&key).filter(is_same)?;
                self.set_status(&key, !self.setup.faults.never_ready.contains(&key.name));
            }
            Happening::Finalize(key) | Happening::Intrusion(Intrusion::Delete(key)) => self.remove(&key),
            Happening::Intrusion(Intrusion::Apply(body, manager)) => _ = self.apply(body, manager),
            Happening::Intrusion(Intrusion::FallOver(key)) => self.set_status(&key, false),
            Happening::Intrusion(Intrusion::Recover(key)) => self.set_status(&key, true),
            Happening::Intrusion(Intrusion::Put(object)) => {
                let object = self.setup.world.merge(&object);
                self.announce(&object, Observation::Changed);
            }
            Happening::Replan(why) => return Some(Input::Replanned(self.replan(why))),
        }
        None
    }

    fn replan(&mut self, why: Replan) -> Result<Arc<Plan>, Vec<Finding>> {
        if let Replan::Resolve { components, .. } = why {
            if let Some(broken) = components.iter().find(|name| self.setup.faults.broken.contains(*name)) {
                return Err(vec![REQUEST_FAILED.error("it is broken").in_component(broken)]);
            }
            let is_playbook =
                |name: &&String| self.setup.parts.iter().any(|it| it.name == **name && it.kind == Kind::Playbook);
            assert!(components.iter().filter(is_playbook).all(|name| self.trace.played.contains(name)));
            self.resolved.extend(components);
        }
        Ok(self.plan())
    }

    fn answer(&mut self, request: Request) -> Result<Reply, ApiError> {
        let may_glitch =
            matches!(request, Request::Write(_) | Request::Delete(..) | Request::Reread(_) | Request::TryKind(..));
        if may_glitch && self.setup.faults.glitches.is_some_and(|rate| self.setup.dice.one_in(rate)) {
            return Err(ApiError::new([503, 409][self.setup.dice.below(2)], "not now"));
        }
        Ok(match request {
            Request::Lock(_) => {
                self.is_locked = true;
                Reply::Locked { are_facts_stale: self.setup.faults.are_facts_stale }
            }
            Request::StoreInventory(plan, inventory) => {
                self.setup.world.store_inventory(&plan, &inventory);
                self.inventory = inventory;
                Reply::Done
            }
            Request::StoreUnfinished(hooks) => {
                self.setup.world.annotate_lock(hooks.patch().at("metadata.annotations"));
                Reply::Done
            }
            Request::Write(write) => return self.write(&write),
            Request::Delete(_, deletion) => Reply::Deleted(self.delete(&deletion.key)),
            Request::DeleteHooks(_, deletions) => {
                deletions.iter().for_each(|it| self.remove(&it.key));
                Reply::Done
            }
            Request::TryKind(resource, _) => Reply::Served(Some(resource)),
            Request::Reread(objects) => {
                self.note_whether_well();
                Reply::Reread(
                    objects
                        .into_iter()
                        .map(|it| (it.key.clone(), self.setup.world.objects.get(&it.key).cloned()))
                        .collect(),
                )
            }
            Request::External { component, .. } => {
                let is_broken = !self.setup.deletes && self.setup.faults.broken.contains(&component);
                self.trace.played.extend((!self.setup.deletes).then_some(component));
                Reply::External(if is_broken { Err(vec![REQUEST_FAILED.error("it is broken")]) } else { Ok(()) })
            }
            Request::ReadLogs(logs) => Reply::Logs(vec![vec!["no database".to_owned()]; logs.len()]),
            _ => Reply::Done,
        })
    }

    fn write(&mut self, ObjectWrite { plan, item, name, .. }: &ObjectWrite) -> Result<Reply, ApiError> {
        let (item, mut body) = (&plan.items[*item], plan.items[*item].payload());
        if self.setup.faults.webhook_down_until.is_some_and(|end| self.now < end) {
            return Err(ApiError::new(
                500,
                "Internal error occurred: failed calling webhook \"guard.example\": no endpoints",
            ));
        }
        if self.setup.faults.refused.contains(&item.key.name) {
            return Err(ApiError::new(403, "no"));
        }
        name.iter().for_each(|name| body["metadata"]["name"] = name.as_str().into());
        let key = ObjectKey::of(&body);
        if item.hook().is_some() {
            self.remove(&key);
        }
        let before = self.setup.world.objects.get(&key).cloned();
        let object = self.apply(body, item.manager());
        let outcome =
            before.map_or(Outcome::Created, |it| if it == object { Outcome::Unchanged } else { Outcome::Configured });
        self.trace.written.push(key.clone());
        Ok(Reply::Written(Written { key, outcome, object: Some(Live::new(object)) }))
    }

    fn apply(&mut self, body: Value, manager: &str) -> Value {
        let object = self.setup.world.apply(body, manager);
        self.announce(&object, Observation::Changed);
        self.reconcile(&object);
        object
    }

    fn reconcile(&mut self, object: &Value) {
        let delay = self.setup.dice.millis(3000);
        if object.is_terminating() && !self.setup.faults.stuck.contains(object.name()) {
            self.later(Time::ZERO, Happening::Finalize(ObjectKey::of(object)));
        } else if !object.holds("Failed") && !object.holds("Complete") {
            self.later(delay, Happening::Status(ObjectKey::of(object), object.clone()));
        }
    }

    fn set_status(&mut self, key: &ObjectKey, is_well: bool) {
        let Some(mut object) = self.setup.world.objects.get(key).cloned() else { return };
        if let Some(status) = status_of(&object, is_well).filter(|status| *status != object["status"]) {
            object["status"] = status;
            let object = self.setup.world.put(object);
            self.announce(&object, Observation::Changed);
        }
    }

    fn delete(&mut self, key: &ObjectKey) -> Deleted {
        let Some(mut object) = self.setup.world.objects.get(key).cloned() else { return Deleted::Absent };
        self.trace.deleted.push(key.clone());
        let is_stuck = self.setup.faults.stuck.contains(&key.name);
        if !is_stuck && self.setup.dice.one_in(2) {
            self.remove(key);
            return Deleted::Gone;
        }
        object["metadata"]["deletionTimestamp"] = "1970-01-01T00:00:00Z".into();
        object["metadata"]["finalizers"] = serde_json::json!(["example.test/hold"]);
        let object = self.setup.world.put(object);
        self.announce(&object, Observation::Changed);
        if !is_stuck {
            let delay = self.setup.dice.millis(2000);
            self.later(delay, Happening::Finalize(key.clone()));
        }
        Deleted::Terminating(object)
    }

    fn remove(&mut self, key: &ObjectKey) {
        self.setup.world.remove(key).inspect(|last| self.announce(last, Observation::Deleted));
    }

    fn announce(&mut self, object: &Value, event: fn(Value) -> Observation) {
        let key = ObjectKey::of(object);
        let watches = self.watches.iter().filter(|(query, watch)| watch.is_listed && selects(query, &key));
        for query in watches.map(|(query, _)| query.clone()).collect::<Vec<_>>() {
            if !self.setup.faults.are_watches_silent {
                self.deliver(query, event(object.clone()));
            }
        }
    }

    fn deliver(&mut self, query: Query, observation: Observation) {
        let (delay, watch) = (self.setup.dice.millis(100), self.watches.get_mut(&query).unwrap());
        watch.last_delivery = watch.last_delivery.max(self.now + delay);
        let (delay, number) = (watch.last_delivery.saturating_sub(self.now), watch.number);
        self.later(delay, Happening::Deliver(query, number, observation));
    }
}
