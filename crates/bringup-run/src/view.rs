//! What the run knows of the cluster: the facts, kept current by watches, and how far each watch can be trusted.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::Duration;

use bringup_model::{ApiError, ApiResource, GroupKind, Json, ObjectKey};
use bringup_plan::{Live, Query, Store};
use serde_json::Value;

use crate::protocol::{Effect, Time};

/// A watch can die without a sign, as behind a load balancer. So one that a step waits on is listed again after a
/// silence, which grows while the lists show nothing new, and is cut to the shortest when one does.
const FIRST_SILENCE: Duration = Duration::from_secs(8);
const SHORTEST_SILENCE: Duration = Duration::from_secs(1);
const LONGEST_SILENCE: Duration = Duration::from_secs(32);

#[derive(Default)]
pub(crate) struct View {
    pub(crate) store: Store,
    watches: BTreeMap<Query, Watch>,
    /// Kinds that have appeared during the run, by kind and version.
    pub(crate) discovered: BTreeMap<(GroupKind, String), ApiResource>,
    /// The last states of the Jobs that were seen to be deleted.
    pub(crate) last_states: BTreeMap<ObjectKey, Arc<Live>>,
    /// When objects were last seen with another generation or status than before.
    changes: BTreeMap<ObjectKey, Time>,
    pub(crate) effects: Vec<Effect>,
}

struct Watch {
    resource: ApiResource,
    /// When the outstanding list was asked for.
    asked_at: Option<Time>,
    /// When the last answer was asked for, and whether it was a refusal.
    answer: Option<(Time, Result<(), ApiError>)>,
    /// In a row.
    refusals: u32,
    heard_at: Time,
    silence: Duration,
}

impl View {
    /// Takes newer facts, but for what the watches know better.
    pub(crate) fn rebase(&mut self, facts: Store) {
        let old = std::mem::replace(&mut self.store, facts);
        for query in self.watches.iter().filter(|(_, watch)| watch.works()).map(|(query, _)| query) {
            let known = old.list(&query.kind, query.namespace.as_deref());
            self.store
                .record(query, known.filter(|it| query.name.as_ref().is_none_or(|name| it.name() == name)).cloned());
        }
    }

    /// Keeps the store current for a query.
    pub(crate) fn follow(&mut self, resource: &ApiResource, query: &Query, now: Time) {
        if !self.watches.contains_key(query) {
            self.watches.insert(query.clone(), Watch::new(resource, now));
            self.list_again(query, now);
        }
    }

    /// Keeps the store current for one object, which is known as of now.
    pub(crate) fn follow_from(&mut self, resource: &ApiResource, object: &Arc<Live>, now: Time) {
        self.watches.entry(Query::one(&ObjectKey::of(object))).or_insert_with(|| {
            self.effects.push(Effect::WatchFrom(resource.clone(), object.clone()));
            Watch::new(resource, now)
        });
    }

    /// Follows a query whose next change a step is waiting for.
    pub(crate) fn wait_on(&mut self, resource: &ApiResource, query: &Query, now: Time) {
        self.follow(resource, query, now);
        if self.watches.get(query).is_some_and(|watch| now.saturating_sub(watch.heard_at) >= watch.silence) {
            self.list_again(query, now);
        }
    }

    /// Whether the query was answered by a list that is no older than `since`, or keeps being refused. If not, one is asked for.
    pub(crate) fn is_read_since(&mut self, resource: &ApiResource, query: &Query, since: Time, now: Time) -> bool {
        let query = self.covering(query).unwrap_or(query).clone();
        self.follow(resource, &query, now);
        let watch = &self.watches[&query];
        if watch.refusals > 0 {
            // It is listed again by itself.
            return watch.refusals > 1;
        }
        let is_read = watch.answer.as_ref().is_some_and(|(asked_at, _)| *asked_at >= since);
        if !is_read {
            self.list_again(&query, now);
        }
        is_read
    }

    pub(crate) fn unfollow(&mut self, query: &Query) {
        self.effects.extend(self.watches.remove(query).map(|_| Effect::Unwatch(query.clone())));
    }

    pub(crate) fn is_followed(&self, query: &Query) -> bool {
        self.watches.contains_key(query)
    }

    /// How many watches a single one on this query would make needless.
    pub(crate) fn watches_within(&self, query: &Query) -> usize {
        self.of_kind(&query.kind).filter(|(other, _)| query.includes(other)).count()
    }

    /// Whether the query was answered or refused, or a wider watch keeps its answer current.
    pub(crate) fn has_answer(&self, query: &Query) -> bool {
        self.watches.get(query).is_some_and(|watch| watch.answer.is_some()) || self.covering(query).is_some()
    }

    /// As [`View::has_answer`], but a first refusal may be an accident.
    pub(crate) fn is_decided(&self, query: &Query) -> bool {
        self.covering(query).is_some() || self.watches.get(query).is_some_and(|watch| watch.refusals > 1)
    }

    pub(crate) fn changed_at(&self, object: &Value) -> Time {
        self.changes.get(&ObjectKey::of(object)).copied().unwrap_or_default()
    }

    /// Goes before the object is stored.
    pub(crate) fn note_change(&mut self, object: &Value, now: Time) {
        let key = ObjectKey::of(object);
        let is_same = |known: &Value| ["metadata.generation", "status"].iter().all(|it| known.at(it) == object.at(it));
        if !self.store.get(&key).is_some_and(is_same) {
            self.changes.insert(key, now);
        }
    }

    pub(crate) fn refusal(&self, query: &Query) -> Option<&ApiError> {
        self.watches.get(query)?.answer.as_ref()?.1.as_ref().err()
    }

    /// The refusal of a query that the user may not read, once a second try has had the same answer.
    pub(crate) fn lasting_denial(&self, query: &Query) -> Option<&ApiError> {
        self.refusal(query).filter(|error| error.code == 403 && self.watches[query].refusals > 1)
    }

    pub(crate) fn unreadable_kinds(&self) -> impl Iterator<Item = &GroupKind> {
        self.watches.keys().filter(|query| self.refusal(query).is_some()).map(|query| &query.kind)
    }

    pub(crate) fn on_listed(&mut self, query: &Query, objects: Vec<Value>, now: Time) {
        let is_known = |object: &Value| {
            let known = self.store.get(&ObjectKey::of(object));
            known.is_some_and(|it| it.at("metadata.resourceVersion") == object.at("metadata.resourceVersion"))
        };
        if let Some(watch) = self.watches.get_mut(query) {
            if watch.answer.is_some() {
                let has_missed = !objects.iter().all(is_known);
                watch.silence = if has_missed { SHORTEST_SILENCE } else { LONGEST_SILENCE.min(watch.silence * 2) };
            }
            watch.take_answer(Ok(()), now);
        }
        objects.iter().for_each(|object| self.note_change(object, now));
        self.store.record(query, objects);
    }

    pub(crate) fn on_refused(&mut self, query: &Query, error: ApiError, now: Time) {
        if let Some(watch) = self.watches.get_mut(query) {
            watch.take_answer(Err(error), now);
        }
    }

    /// An event shows that the watches which could have brought it are alive.
    pub(crate) fn on_event(&mut self, key: &ObjectKey, now: Time) {
        for query in [Query::all(&key.kind, key.namespace()), Query::one(key)] {
            self.watches.entry(query).and_modify(|watch| watch.heard_at = now);
        }
    }

    fn list_again(&mut self, query: &Query, now: Time) {
        if let Some(watch) = self.watches.get_mut(query).filter(|watch| watch.asked_at.is_none()) {
            watch.asked_at = Some(now);
            self.effects.push(Effect::Watch(watch.resource.clone(), query.clone()));
        }
    }

    fn covering(&self, query: &Query) -> Option<&Query> {
        self.of_kind(&query.kind).find(|(other, watch)| other.includes(query) && watch.works()).map(|(other, _)| other)
    }

    fn of_kind<'a>(&'a self, kind: &GroupKind) -> impl Iterator<Item = (&'a Query, &'a Watch)> + use<'a> {
        let first = Query::all(kind, None);
        self.watches.range(first.clone()..).take_while(move |(query, _)| query.kind == first.kind)
    }
}

impl Watch {
    fn new(resource: &ApiResource, now: Time) -> Self {
        Self {
            resource: resource.clone(),
            asked_at: None,
            answer: None,
            refusals: 0,
            heard_at: now,
            silence: FIRST_SILENCE,
        }
    }

    fn works(&self) -> bool {
        matches!(self.answer, Some((_, Ok(()))))
    }

    /// A list that nobody asked for follows a gap in the watch, and is at least as new as what was last heard.
    fn take_answer(&mut self, answer: Result<(), ApiError>, now: Time) {
        self.refusals = if answer.is_ok() { 0 } else { self.refusals.saturating_add(1) };
        self.answer = Some((self.asked_at.take().unwrap_or(self.heard_at), answer));
        self.heard_at = now;
    }
}
