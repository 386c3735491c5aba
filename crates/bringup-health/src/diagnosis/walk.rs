//! The way down from an object, and the means by which a cause looks around.

use std::cell::RefCell;
use std::collections::BTreeMap;
use std::rc::Rc;
use std::time::Duration;

use bringup_model::{GroupKind, Json, ObjectKey, Selector, kinds};
use bringup_plan::{PodTemplate, Presence, Query};
use jiff::Timestamp;
use serde_json::Value;

use super::causes::{ALL, node_setup};
use super::{Cause, Diagnosis, Need, Outlook, Scene, Supply};
use crate::readiness::{self, Verdict};

pub(super) use crate::pods::time;
pub(super) use crate::readiness::owns;

pub(super) struct Walk<'a> {
    pub(super) scene: Scene<'a>,
    pub(super) diagnosis: Diagnosis,
    /// Whether it is a look at a neighbour, which must not look at its neighbours in turn.
    pub(super) is_aside: bool,
    pub(super) node_setup: Option<Rc<[node_setup::SetupDaemon<'a>]>>,
    /// For each operand, what the others of its owner can still give it.
    pub(super) neighbours: BTreeMap<ObjectKey, Supply>,
    supplies: RefCell<BTreeMap<String, Supply>>,
    /// By namespace. A thousand pods must not each search all events.
    warnings: BTreeMap<String, EventsByUid<'a>>,
    links: Vec<Link<'a>>,
    /// The gravest outlook that was found under each object. It is `None` also while the walk is still there.
    seen: BTreeMap<ObjectKey, Option<Outlook>>,
}

type EventsByUid<'a> = BTreeMap<&'a str, Vec<&'a Value>>;

struct Link<'a> {
    key: ObjectKey,
    object: &'a Value,
    verdict: Verdict,
    found: Option<Outlook>,
}

impl<'a> Walk<'a> {
    pub(super) fn new(scene: Scene<'a>) -> Self {
        Self {
            scene,
            diagnosis: Diagnosis::default(),
            is_aside: false,
            node_setup: None,
            neighbours: BTreeMap::new(),
            supplies: RefCell::default(),
            warnings: BTreeMap::new(),
            links: Vec::new(),
            seen: BTreeMap::new(),
        }
    }

    /// Adds the object to the chain and reports its causes, which then explain the current object too.
    pub(super) fn follow(&mut self, object: &'a Value) -> Option<Outlook> {
        let verdict = self.judge(object);
        self.follow_judged(object, &verdict)
    }

    pub(super) fn follow_judged(&mut self, object: &'a Value, verdict: &Verdict) -> Option<Outlook> {
        let key = ObjectKey::of(object);
        if !self.seen.contains_key(&key) {
            self.seen.insert(key.clone(), None);
            self.links.push(Link { key: key.clone(), object, verdict: verdict.clone(), found: None });
            for inspector in ALL.iter().filter(|inspector| inspector.takes(&key.kind, verdict)) {
                (inspector.inspect)(self, object);
                if self.found().is_some() {
                    break;
                }
            }
            let found = self.links.pop().and_then(|link| link.found);
            self.seen.insert(key.clone(), found);
        }
        let found = self.seen[&key];
        self.note_found(found);
        found
    }

    /// Runs `inspect` with one more link in the chain.
    pub(super) fn through(&mut self, object: &'a Value, inspect: impl FnOnce(&mut Self)) {
        let verdict = self.verdict().clone();
        self.links.push(Link { key: ObjectKey::of(object), object, verdict, found: None });
        inspect(self);
        let found = self.links.pop().and_then(|link| link.found);
        self.note_found(found);
    }

    /// The causes of an object, without reporting them.
    pub(super) fn aside(&mut self, object: &'a Value) -> Vec<Cause> {
        let mut other = Self { is_aside: true, node_setup: self.node_setup.clone(), ..Self::new(self.scene) };
        other.follow(object);
        self.diagnosis.queries.extend(other.diagnosis.queries);
        other.diagnosis.causes
    }

    pub(super) fn report(&mut self, mut cause: Cause) {
        cause.chain = self.links.iter().map(|link| link.key.clone()).collect();
        cause.pods.extend(cause.chain.iter().rfind(|key| key.kind == kinds::POD).cloned());
        cause.affected.extend(cause.chain.first().cloned());
        self.note_found(Some(cause.outlook));
        self.diagnosis.add(cause);
    }

    fn note_found(&mut self, found: Option<Outlook>) {
        if let Some(link) = self.links.last_mut() {
            link.found = link.found.max(found);
        }
    }

    /// The gravest outlook so far for the current object.
    pub(super) fn found(&self) -> Option<Outlook> {
        self.links.last().and_then(|link| link.found)
    }

    pub(super) fn verdict(&self) -> &Verdict {
        self.links.last().map_or(&Verdict::Ready, |link| &link.verdict)
    }

    /// The objects of the chain, the current one first.
    pub(super) fn upwards(&self) -> impl Iterator<Item = &'a Value> {
        self.links.iter().rev().map(|link| link.object)
    }

    /// The outermost workload that the current pod or ReplicaSet belongs to, or else the current object.
    pub(super) fn workload(&self) -> &'a Value {
        let mut chain = self.upwards();
        let mut found = chain.next().unwrap_or(&Value::Null);
        for above in chain {
            if !owns(above, found) || PodTemplate::of(above).is_none() {
                break;
            }
            found = above;
        }
        found
    }

    pub(super) fn judge(&mut self, object: &Value) -> Verdict {
        let related = readiness::related(object, self.scene.knowledge, self.scene.store);
        for query in related.into_iter().chain(bringup_plan::olm::related(object)) {
            self.want(query);
        }
        self.scene.judge(object)
    }

    pub(super) fn is_unready(&mut self, object: &Value) -> bool {
        matches!(self.judge(object), Verdict::Pending(_) | Verdict::Failed(_))
    }

    /// A thousand pods of one workload ask alike, so each answer is kept.
    pub(super) fn supply(&self, need: Need) -> Supply {
        let question = match need {
            Need::Surroundings(_) => ObjectKey::of(self.workload()).to_string(),
            _ => format!("{need:?}"),
        };
        self.supplies.borrow_mut().entry(question).or_insert_with(|| self.scene.prospects.supply(need)).clone()
    }

    /// Whether the cluster has the kind at all.
    pub(super) fn want(&mut self, query: Query) -> bool {
        let is_served = self.scene.apis.preferred(&query.kind).is_some();
        if is_served {
            self.diagnosis.queries.insert(query);
        }
        is_served
    }

    pub(super) fn get(&mut self, key: &ObjectKey) -> Presence<'a> {
        self.want(Query::one(key));
        self.scene.store.presence(key)
    }

    pub(super) fn list(&mut self, kind: &GroupKind, namespace: Option<&str>) -> Vec<&'a Value> {
        self.want(Query::all(kind, namespace));
        self.scene.store.list(kind, namespace).collect()
    }

    pub(super) fn select(&mut self, kind: &GroupKind, namespace: Option<&str>, selector: &Selector) -> Vec<&'a Value> {
        self.want(Query::all(kind, namespace).with_labels(selector.to_string()));
        self.scene.store.select(kind, namespace, selector)
    }

    /// The objects of a kind that a workload's selector takes and that it owns.
    pub(super) fn children(&mut self, owner: &Value, kind: &GroupKind) -> Vec<&'a Value> {
        let mut children = self.select(kind, owner.namespace(), &selector_of(owner));
        children.retain(|child| owns(owner, child));
        children
    }

    /// The Deployments, DaemonSets and StatefulSets.
    pub(super) fn workloads(&mut self, namespace: Option<&str>) -> Vec<&'a Value> {
        let kinds = [&kinds::DEPLOYMENT, &kinds::DAEMON_SET, &kinds::STATEFUL_SET];
        kinds.into_iter().flat_map(|kind| self.list(kind, namespace)).collect()
    }

    /// The Warning events about the object, the newest first.
    pub(super) fn warnings(&mut self, object: &Value) -> Vec<&'a Value> {
        let (store, namespace) = (self.scene.store, object.namespace().unwrap_or("default"));
        self.want(warnings_query(Some(namespace)));
        let by_uid = self.warnings.entry(namespace.to_owned()).or_insert_with(|| {
            let mut by_uid = EventsByUid::new();
            for event in store.list(&kinds::EVENT, Some(namespace)).filter(|event| event["type"] == "Warning") {
                by_uid.entry(event.text_or_empty("involvedObject.uid")).or_default().push(event);
            }
            by_uid
        });
        let mut events = by_uid.get(object.text_or_empty("metadata.uid")).cloned().unwrap_or_default();
        events.sort_by_key(|event| std::cmp::Reverse((last_seen(event), time(event, "firstTimestamp"), event.name())));
        events
    }

    pub(super) fn warning(&mut self, object: &Value, reasons: &[&str]) -> Option<&'a Value> {
        self.warnings(object).into_iter().find(|event| reasons.contains(&event.text_or_empty("reason")))
    }

    /// How long ago a time in the object was.
    pub(super) fn since(&self, object: &Value, path: &str) -> Duration {
        let elapsed = time(object, path).map(|time| self.scene.now.duration_since(time));
        elapsed.and_then(|elapsed| elapsed.try_into().ok()).unwrap_or_default()
    }
}

pub(super) fn warnings_query(namespace: Option<&str>) -> Query {
    Query::all(&kinds::EVENT, namespace).with_fields("type=Warning")
}

pub(super) fn selector_of(workload: &Value) -> Selector {
    let selector = workload.at("spec.selector");
    if workload["kind"] == "ReplicationController" { Selector::of_labels(selector) } else { Selector::of(selector) }
}

/// The kubelet and the controllers write the old fields, and the scheduler the new ones.
pub(super) fn last_seen(event: &Value) -> Option<Timestamp> {
    ["series.lastObservedTime", "lastTimestamp", "eventTime"].into_iter().find_map(|path| time(event, path))
}

/// An event's message, without the mark that the recorder puts on those that it has merged.
pub(super) fn words(event: &Value) -> &str {
    event.text_or_empty("message").trim_start_matches("(combined from similar events): ")
}

/// The text between the first `before` and the next `after`.
pub(super) fn between<'t>(text: &'t str, before: &str, after: &str) -> Option<&'t str> {
    Some(text.split_once(before)?.1.split_once(after)?.0)
}
