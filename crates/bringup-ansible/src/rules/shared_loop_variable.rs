use bringup_model::{Finding, Span};

use crate::eval::Eval;
use crate::jinja::Site;
use crate::logic::Cond;
use crate::syntax::Task;
use crate::variables::{Candidate, Definition, Frame, Vars};
use crate::world::{Lane, World};

bringup_model::rule! {
    /// Two nested loops use the same loop variable, so the inner item hides the outer one.
    ///
    /// ## Why it matters
    /// Ansible evaluates variables when they are used. With `vars: {rack: "{{ item }}"}` on a looping include, `rack`
    /// silently becomes the inner loop's item inside the inner loop.
    ///
    /// ## What to do
    /// Name the outer loop's variable with `loop_control: {loop_var: rack}`.
    pub SHARED_LOOP_VARIABLE = "ansible-shared-loop-variable"
}

fn finding(read: Option<Span>, inner: &Definition, outer: &Definition) -> Finding {
    SHARED_LOOP_VARIABLE
        .warning(format!("two nested loops share `{}`, so the inner one hides the outer item", inner.name))
        .label(read, "gets the inner loop's item")
        .label(inner.key.clone(), "the inner loop")
        .label(outer.key.clone(), "the outer loop")
        .help("give one of them its own name with `loop_control.loop_var`")
}

/// A variable that was written for the outer loop is read inside the inner one.
pub(super) fn check_read(eval: &mut Eval<'_>, site: &Site, winner: &Candidate, losers: &[Candidate]) {
    let (Some(inner), Some(outer)) = (&winner.iteration, losers.iter().find_map(|loser| loser.iteration.as_ref()))
    else {
        return;
    };
    let here = &site.template.span;
    let holds_site = |span: &Span| span.source.name == here.source.name && span.range.contains(&here.range.start);
    let is_for_outer = eval.lane.scope.frames.iter().any(|frame| match frame {
        Frame::Vars { vars, entered } if (outer.entered..inner.entered).contains(entered) => {
            vars.all.iter().filter_map(|definition| definition.written.as_ref()).any(holds_site)
        }
        _ => false,
    });
    if is_for_outer && eval.is_plausible() {
        outer.was_read.set(true);
        eval.report(inner.variable.place, site, finding(Some(site.span()), &inner.variable, &outer.variable));
    }
}

/// An inner loop has ended, and nothing has yet got at the outer item.
pub(crate) fn check_shared_variable(world: &mut World, task: &Task, lane: &Lane, runs: Cond) {
    let Some(inner) = task.repeat.as_ref().map(|repeat| &repeat.variable) else { return };
    let Some(outer) = lane.scope.iterations().find(|outer| outer.variable.name == inner.name) else { return };
    // A variable that is made from the outer item shows by its own reads whether it comes to harm.
    let is_made_from =
        |vars: &Vars| vars.all.iter().filter_map(|it| it.written.as_ref()).any(|it| it.text().contains(&*inner.name));
    let is_renamed =
        lane.scope.frames.iter().any(
            |frame| matches!(frame, Frame::Vars { vars, entered } if *entered == outer.entered && is_made_from(vars)),
        );
    let only_counts = outer.variable.key.text() == "with_sequence";
    if !outer.was_read.get()
        && !is_renamed
        && !only_counts
        && Eval::new(world, lane, Some(task)).under(runs, Eval::is_plausible)
    {
        world.findings.add(world.steps, outer.variable.place, finding(None, inner, &outer.variable));
    }
}
