//! The paths on which a read has failed, so that a later one that fails only on those is no finding of its own.

use std::rc::Rc;

use crate::eval::Eval;
use crate::findings::FindingKey;
use crate::logic::Cond;
use crate::variables::Definition;
use crate::walk::OnFailure;

pub(crate) struct FailedPath {
    host: usize,
    when: Cond,
    cause: FindingKey,
    /// The write that these paths skip.
    skipped: Rc<Definition>,
}

/// Notes that the read at hand fails for want of a write, and returns the cause for which all such runs have stopped before.
///
/// Writes in different files are taken to be skipped for different reasons.
pub(super) fn earlier_cause(eval: &mut Eval<'_>, cause: FindingKey, skipped: &Rc<Definition>) -> Option<FindingKey> {
    let (world, host) = (&mut *eval.world, eval.lane.host);
    let when = world.logic.and(eval.lane.guard, eval.reported_when);
    let is_related = |it: &&FailedPath| {
        it.host == host && it.cause != cause && it.skipped.key.source.name == skipped.key.source.name
    };
    for earlier in world.failed_paths.iter().filter(is_related) {
        let gets_here = world.logic.and(when, !earlier.when);
        if !world.logic.is_plausible(gets_here) {
            return Some(earlier.cause);
        }
    }
    let stops = eval.lane.scope.failure == OnFailure::Stops && !eval.is_title && !eval.is_lenient;
    // What always fails says nothing of why a later read does.
    let is_on_some_paths = eval.lane.guard != eval.entry_guard;
    if stops && is_on_some_paths && !world.failed_paths.iter().any(|it| it.host == host && it.cause == cause) {
        world.failed_paths.push(FailedPath { host, when, cause, skipped: Rc::clone(skipped) });
    }
    None
}
