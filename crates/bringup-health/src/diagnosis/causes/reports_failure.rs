use bringup_model::ObjectKey;
use serde_json::Value;

use super::{Inspector, Subjects};
use crate::diagnosis::walk::Walk;
use crate::diagnosis::{Cause, Outlook};
use crate::readiness::{Verdict, summary};

bringup_model::rule! {
    /// An object's own status says that it has failed.
    ///
    /// ## Why it matters
    /// Its controller has given up, or ignores it, as the GPU operator does with a second ClusterPolicy. Waiting
    /// changes nothing.
    ///
    /// ## What to do
    /// Fix the error in the quoted status. If that state is only temporary for this kind, add a rule under the stack's
    /// `readiness`.
    STATUS_FAILED = "status-failed"
}

pub(super) static INSPECTOR: Inspector = Inspector { subjects: Subjects::Unready(&["*"]), inspect };

fn inspect<'a>(walk: &mut Walk<'a>, object: &'a Value) {
    if let Verdict::Failed(words) = walk.verdict() {
        let cause = Cause::new(&STATUS_FAILED, object, Outlook::Final, format!("{} has failed", ObjectKey::of(object)));
        walk.report(cause.says("its status", words).help("fix the error in its status; waiting won't help"));
    }
}

/// For an error that the operator keeps trying to get past.
pub(super) fn report_trouble(walk: &mut Walk, object: &Value) {
    let message = format!("the operator of {} reports an error: {}", ObjectKey::of(object), summary(object));
    let cause = Cause::new(&STATUS_FAILED, object, Outlook::MayHeal, message);
    walk.report(cause.help("fix the error in its status; the operator retries automatically"));
}
