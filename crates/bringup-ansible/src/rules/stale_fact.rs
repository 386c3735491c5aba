use std::rc::Rc;

use crate::eval::Eval;
use crate::findings::PointAt;
use crate::jinja::Site;
use crate::logic::Cond;
use crate::variables::{Candidate, Frame, Layer, Pass};

bringup_model::rule! {
    /// A pass of a loop, or a second run of a role, reads a fact that an earlier one set, because its own `set_fact` was skipped.
    ///
    /// ## Why it matters
    /// A fact outlasts the item that it was set for. Once one item meets the condition, every later item gets that value,
    /// and `default` no longer applies. The outcome depends on the order of the list.
    ///
    /// Totals, caches and other facts that are built on their own earlier value are taken as deliberate.
    ///
    /// ## What to do
    /// Set the fact for every item, as in `needs_gpu: "{{ pool.gpus > 0 }}"`, or reset it at the start of each pass.
    pub STALE_FACT = "ansible-stale-fact"
}

pub(super) fn check(eval: &mut Eval<'_>, site: &Site, winner: &Candidate) {
    let (Some(write), Some(task)) = (&winner.write, eval.task) else { return };
    if write.is_carried || (winner.layer() == Layer::Register && eval.lane.guard != Cond::ALWAYS) {
        return;
    }
    let is_earlier =
        |pass: &&Rc<Pass>| eval.lane.scope.passes.iter().any(|it| it.series == pass.series && !Rc::ptr_eq(it, pass));
    // A read that came before the write in that pass too is one that looks back on purpose.
    let came_after = |pass: &&Rc<Pass>| {
        let visits = task.visits.borrow();
        visits.get(visits.partition_point(|time| *time < write.time)).is_some_and(|time| *time < pass.ended.get())
    };
    let Some(pass) = write.scope.passes.iter().filter(is_earlier).find(came_after) else { return };
    let is_again_with_parameters = || {
        let is_given = |frame: &Frame| matches!(frame, Frame::Vars { entered, .. } if *entered > write.time);
        eval.lane.scope.frames.iter().any(is_given)
            || eval.lane.scope.roles().any(|it| !it.parameters.all.is_empty() || !it.entry_vars.all.is_empty())
    };
    if (pass.repeats.is_none() && !(eval.lane.guard == Cond::ALWAYS && is_again_with_parameters()))
        || !eval.is_plausible()
    {
        return;
    }
    let earlier = if pass.repeats.is_some() { "an earlier item of the loop" } else { "an earlier run of the role" };
    let finding = STALE_FACT
        .warning(format!("`{}` may still hold the value from {earlier}", winner.definition.name))
        .label(site.span(), "read here")
        .defined(&winner.definition, "not set on every pass")
        .label(pass.repeats.as_ref().map(|variable| variable.key.clone()), "the loop")
        .help("set it on every pass, or reset it at the start of each");
    eval.report(winner.definition.place, site, finding);
}
