//! From an object that isn't ready to the root causes of that.
//!
//! [`diagnose`] looks only at what a [`Store`] holds, and says what else it would look at. The caller reads that and
//! asks again, so nothing is read about an object that is well.

mod cause;
mod causes;
mod key;
mod prospects;
mod survey;
#[cfg(test)]
pub(crate) mod tests;
mod walk;

use std::collections::BTreeSet;
use std::time::Duration;

use bringup_knowledge::Knowledge;
use bringup_model::{Apis, kinds};
use bringup_plan::{Query, Store};
use jiff::Timestamp;
use serde_json::Value;

use crate::readiness::{self, Verdict};
use key::Subject;
use walk::Walk;

pub use cause::{Cause, Log, Outlook};
pub use causes::deletion_stuck::DELETION_STUCK;
pub use causes::not_ready::NOT_READY;
pub use key::CauseKey;
pub use prospects::{Install, Need, NoInstall, Prospects, Standing, Supply};
pub use survey::{explain, survey};

/// All that a diagnosis may look at.
#[derive(Clone, Copy)]
pub struct Scene<'a> {
    pub store: &'a Store,
    pub knowledge: &'a Knowledge,
    pub apis: &'a Apis,
    pub now: Timestamp,
    pub prospects: &'a dyn Prospects,
}

impl Scene<'_> {
    /// The verdict on an object that has had all the time that it needs.
    pub fn judge(&self, object: &Value) -> Verdict {
        let context = readiness::Context {
            knowledge: self.knowledge,
            related: self.store,
            crd: None,
            waited: Duration::MAX,
            earlier_status: None,
            has_controller: false,
            now: self.now,
            settle: Duration::ZERO,
            unchanged_for: &|_| Duration::ZERO,
        };
        readiness::judge(object, &context).in_full()
    }
}

#[derive(Debug, Default)]
pub struct Diagnosis {
    /// The gravest first. No two are the same cause.
    pub causes: Vec<Cause>,
    /// What it rests on. It is provisional until each of these was read or refused.
    pub queries: BTreeSet<Query>,
}

impl Diagnosis {
    pub fn outlook(&self) -> Option<Outlook> {
        self.causes.first().map(|cause| cause.outlook)
    }

    /// Whether it ends at a workload or its pods, and not at a registration that nothing answers.
    pub fn leads_to_a_pod(&self) -> bool {
        let workloads = [&kinds::POD, &kinds::DEPLOYMENT, &kinds::DAEMON_SET, &kinds::STATEFUL_SET];
        self.causes.iter().flat_map(|cause| cause.chain.iter().skip(1)).any(|key| workloads.contains(&&key.kind))
    }

    pub fn add(&mut self, cause: Cause) {
        match self.causes.iter_mut().find(|known| known.is_same(&cause)) {
            Some(known) => known.absorb(cause),
            None => self.causes.push(cause),
        }
        self.causes.sort_by_key(|cause| std::cmp::Reverse(cause.outlook));
    }

    /// Makes the crashes final whose logs have shown that no further try can succeed.
    pub fn condemn(&mut self, is_hopeless: impl Fn(&Log) -> bool) {
        for cause in self.causes.iter_mut().filter(|it| it.outlook == Outlook::MayHeal) {
            if cause.log.as_ref().is_some_and(&is_hopeless) {
                (cause.outlook, cause.reprieve, cause.patience) = (Outlook::Final, None, Duration::ZERO);
            }
        }
        self.causes.sort_by_key(|cause| std::cmp::Reverse(cause.outlook));
    }

    pub fn merge(&mut self, other: Self) {
        other.causes.into_iter().for_each(|cause| self.add(cause));
        self.queries.extend(other.queries);
    }
}

/// `verdict` is the caller's own, since only the caller knows the object's status from before a write.
pub fn diagnose<'a>(object: &'a Value, verdict: &Verdict, scene: Scene<'a>) -> Diagnosis {
    let mut walk = Walk::new(scene);
    walk.follow_judged(object, &verdict.clone().in_full());
    walk.diagnosis
}

/// For an object whose write the server has refused with these words. Only a webhook that is down leads anywhere.
pub fn diagnose_refusal<'a>(object: &'a Value, words: &str, scene: Scene<'a>) -> Diagnosis {
    let mut walk = Walk::new(scene);
    walk.through(object, |walk| _ = causes::backend_unavailable::follow_webhook(walk, words));
    for cause in &mut walk.diagnosis.causes {
        cause.notes.push(format!("the API server says: {words}"));
    }
    walk.diagnosis
}
