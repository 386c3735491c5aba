//! Goes through plays and tasks in the order of execution, with all of a play's hosts in step.

mod block;
mod facts;
mod handlers;
mod hosts;
mod include;
mod loops;
mod module;
mod outcome;
mod play;
mod role;
mod task;

use std::collections::BTreeSet;
use std::path::PathBuf;

use crate::syntax::Inherited;
use crate::world::{Lane, World};

const MAX_INCLUDE_DEPTH: usize = 48;

/// What becomes of a host on which a task fails.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub(crate) enum OnFailure {
    #[default]
    Stops,
    Ignored,
    /// It goes on in the `rescue` of the block that started at this time.
    Rescued(u64),
}

#[derive(Default)]
pub(crate) struct PlayState {
    handlers: Vec<handlers::Handler>,
    /// The roles that have run in this play, by host, folder and options.
    finished_roles: BTreeSet<(usize, PathBuf, u64)>,
    /// The files being walked, from the outermost on.
    open_files: Vec<PathBuf>,
    /// The lanes that the play started with.
    lanes: Vec<Lane>,
}

impl World {
    /// The lanes inside something whose keywords its tasks inherit.
    fn inherit(&mut self, lanes: &[Lane], inherited: &Inherited) -> Vec<Lane> {
        let entered = self.tick();
        let inside = |lane: &Lane| {
            let mut lane = lane.with(|scope| {
                scope.push_vars(&inherited.vars, entered);
                scope.conditions.extend_from_slice(&inherited.when);
                scope.notify.extend_from_slice(&inherited.notify);
                scope.delegate_to = inherited.delegate_to.clone().or(scope.delegate_to.take());
                scope.flags.run_once |= inherited.flags.run_once;
                scope.flags.delegate_facts |= inherited.flags.delegate_facts;
                if inherited.ignores_errors {
                    scope.failure = OnFailure::Ignored;
                }
            });
            lane.is_dormant |= inherited.flags.is_opt_in;
            lane
        };
        lanes.iter().map(inside).collect()
    }
}
