use std::rc::Rc;

use crate::eval::{Eval, Read};
use crate::findings::PointAt;
use crate::jinja::Site;
use crate::logic::Cond;
use crate::syntax::Task;
use crate::value::Value;
use crate::variables::{Candidate, Frame, Layer, Pass};
use crate::world::World;

bringup_model::rule! {
    /// A loop iteration, or a second run of a role, skips its `set_fact` and uses the value from an earlier one.
    ///
    /// ## Why it matters
    /// Facts are not reset between iterations. Once one item meets the condition, every later item gets that value, and
    /// `default` no longer applies.
    ///
    /// A task whose `until` tests only another task's result is reported too, since retrying can't change that result.
    ///
    /// ## What to do
    /// Set the fact for every item, as in `needs_gpu: "{{ pool.gpus > 0 }}"`, or reset it at the start of each
    /// iteration.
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
        .defined(&winner.definition, "not set in every iteration")
        .label(pass.repeats.as_ref().map(|variable| variable.key.clone()), "the loop")
        .help("set the variable in every iteration, or reset it at the start of each one");
    eval.report(winner.definition.place, site, finding);
}

/// `reads` are those of the task's `until`. This holds whatever the inputs, so it counts in a task that they skip.
pub(crate) fn check_retry(world: &mut World, task: &Task, reads: &[Read]) {
    let is_own = |read: &Read| task.register.as_ref().is_some_and(|own| own.name == read.name);
    let is_result = |read: &&Read| match &read.winner {
        Some(winner) => winner.layer() == Layer::Register,
        None => task.register.is_none() && !read.name.starts_with("ansible_"),
    };
    let other = reads.iter().filter(|read| read.is_direct).find(is_result).filter(|_| !reads.iter().any(is_own));
    let (Some(Read { name, winner, .. }), Some(Value::Lazy(condition))) = (other, task.until.first()) else { return };
    let finding = STALE_FACT.warning(format!("`until` tests `{name}`, which this task doesn't register"));
    let finding = finding.label(condition.span.clone(), "read here");
    let finding =
        winner.iter().fold(finding, |finding, it| finding.defined(&it.definition, "an earlier task's result"));
    let subject = (&task.span.source.name, task.span.range.start);
    world.findings.add(world.steps, subject, finding.help(format!("add `register: {name}` to this task")));
}
