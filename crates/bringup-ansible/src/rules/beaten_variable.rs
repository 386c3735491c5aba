use std::rc::Rc;

use crate::eval::Eval;
use crate::findings::PointAt;
use crate::jinja::Site;
use crate::logic::Cond;
use crate::roles::Role;
use crate::value::{Shape, Value};
use crate::variables::{Candidate, FactWrite, Layer, Scope};

bringup_model::rule! {
    /// A variable is silently overridden by another definition with higher precedence.
    ///
    /// ## Why it matters
    /// All of a host's variables share one namespace. Values from `set_fact`, `register` and `include_vars` last for
    /// the whole run, and override the `vars:` of later tasks, roles and plays. A role's `vars/` override the
    /// inventory, the play's variables and other roles' defaults. Ansible gives no warning.
    ///
    /// Overrides that look deliberate, such as `-e` or a playbook overriding a role's default, are not reported.
    ///
    /// ## What to do
    /// Rename one of the two, for example by prefixing it with its role's name. To override a fact, pass the value in
    /// the `vars:` of `include_tasks` or `include_role`. Keep what users may change in a role's `defaults/`.
    /// `bringup vars NAME -f PLAYBOOK` shows where a variable is set and used.
    pub BEATEN_VARIABLE = "ansible-beaten-variable"
}

pub(super) fn check(eval: &mut Eval<'_>, site: &Site, winner: &Candidate, losers: &[Candidate], all: &[Candidate]) {
    let scope = Rc::clone(&eval.lane.scope);
    // A role that the play exposes offers its variables to all, and they are meant only for its own tasks.
    let is_for_this_task = |loser: &&Candidate| match loser.layer() {
        Layer::RoleVar | Layer::RoleDefault => {
            Role::is_same(loser.role.as_ref(), scope.own_role()) || is_shared(site, winner, loser)
        }
        _ => true,
    };
    let others = || losers.iter().filter(is_for_this_task).filter(|it| it.definition.place != winner.definition.place);
    // An `include_vars` of a file that the task has anyway changes nothing.
    let is_own_file = |it: &Candidate| it.write.is_none() && it.definition.place == winner.definition.place;
    if winner.write.is_some() && losers.iter().filter(is_for_this_task).any(is_own_file) {
        return;
    }
    let written = others().filter(|loser| loser.write.is_some()).take(2);
    let Some(intended) = others()
        .find(|loser| loser.write.is_none())
        .into_iter()
        .chain(written)
        .find(|loser| is_accident(&scope, site, winner, loser))
    else {
        return;
    };
    eval.under(intended.when, |eval| {
        let [got, meant] =
            [winner, intended].map(|candidate| eval.without_reporting(|eval| eval.evaluate_fully(candidate.value())));
        let refers_to_itself =
            matches!(intended.value(), Value::Lazy(_)) && intended.value().mentions(&winner.definition.name);
        let is_harmless = is_same(eval, &got, &meant) || (refers_to_itself && intended.write.is_none());
        if !is_harmless && eval.is_plausible() && !is_exception(eval, winner, intended, all) {
            report(eval, site, winner, intended);
        }
    });
}

/// Whether it is a default that is there for other roles, and the winner a fact that takes no notice of it.
fn is_shared(site: &Site, winner: &Candidate, loser: &Candidate) -> bool {
    let is_read_beside = site.template.span.source.name == loser.definition.key.source.name;
    loser.layer() == Layer::RoleDefault
        && (is_read_beside || loser.role.as_ref().is_some_and(|role| !role.has_tasks))
        && !is_initial(loser.value())
        && winner.write.as_ref().is_some_and(|it| {
            !it.is_derived && !it.is_conditional && !Role::is_same(winner.role.as_ref(), loser.role.as_ref())
        })
}

/// Whether the winner is from one of several files, such as one for each system, and others keep the general value: they
/// repeat it, or they leave the inventory's or the play's alone. Where all give their own, the general one is never used.
fn is_exception(eval: &mut Eval<'_>, winner: &Candidate, general: &Candidate, all: &[Candidate]) -> bool {
    let Some(chosen) = winner.write.as_ref().filter(|write| write.chosen_when != Cond::ALWAYS) else { return false };
    let is_sibling = |write: &&Rc<FactWrite>| {
        write.task.source.name == chosen.task.source.name && write.task.range == chosen.task.range
    };
    let siblings = || all.iter().filter_map(|it| it.write.as_ref()).filter(is_sibling);
    let logic = &mut eval.world.logic;
    let is_left = siblings().fold(Cond::ALWAYS, |none, write| logic.and(none, !write.chosen_when));
    let is_site_wide = general.layer().is_inventory() || general.layer() == Layer::PlayVar;
    siblings().any(|write| write.value.id() == general.value().id()) || (is_site_wide && logic.is_plausible(is_left))
}

/// The slash after a folder's path matters to what copies it, and in a command or a text that goes on from it.
fn is_same(eval: &Eval<'_>, a: &Value, b: &Value) -> bool {
    let takes_a_place = eval.task.is_some_and(|task| matches!(task.module(), "file" | "stat" | "find"));
    let [first, second] =
        [a, b].map(|it| it.as_str().filter(|text| text.starts_with('/')).map(|path| path.trim_end_matches('/')));
    a.id() == b.id() || (takes_a_place && first.is_some() && first == second)
}

fn is_accident(scope: &Scope, site: &Site, winner: &Candidate, loser: &Candidate) -> bool {
    match (winner.layer(), &winner.write) {
        (_, Some(write)) if builds_on(write, loser) && loser.layer() != Layer::TaskVar => false,
        (_, Some(write)) => match &loser.write {
            Some(earlier) => replaces_fact(scope, site, write, earlier),
            None => beats_definition(scope, write, loser),
        },
        (Layer::Parameter, _) => {
            matches!(loser.layer(), Layer::SetFact | Layer::Register | Layer::TaskVar) && loser.since > winner.since
        }
        (Layer::RoleVar, _) => match loser.layer() {
            Layer::GroupVar | Layer::HostVar | Layer::PlayVar => true,
            Layer::RoleDefault => !is_around(scope, winner.role.as_ref()) && !is_named_for(loser),
            _ => false,
        },
        _ => false,
    }
}

/// What a host said about a text, such as where a path leads, holds for each definition that gives that text.
fn builds_on(write: &FactWrite, earlier: &Candidate) -> bool {
    write.builds_on.contains(&earlier.definition.place)
        || write.refines.as_deref().is_some_and(|text| earlier.value().as_str() == Some(text))
}

/// Whether the task is in this role, or in one that it includes or depends on.
fn is_around(scope: &Scope, role: Option<&Rc<Role>>) -> bool {
    scope.roles().any(|it| Role::is_same(Some(&it.role), role))
}

/// A name that starts with its role's can't be hit by chance.
fn is_named_for(candidate: &Candidate) -> bool {
    candidate.role.as_ref().is_some_and(|role| role.has_prefix_of(&candidate.definition.name))
}

/// A flag or an empty value is there to be overwritten.
fn is_initial(value: &Value) -> bool {
    value.is_placeholder() || value.shape() == Shape::Bool
}

fn beats_definition(scope: &Scope, write: &FactWrite, loser: &Candidate) -> bool {
    let (layer, writer) = (write.definition.layer, write.scope.own_role());
    let is_same_play = write.scope.play.number == scope.play.number;
    let is_own_role = Role::is_same(writer, scope.own_role());
    let was_for_itself = layer == Layer::Register || write.readers.get().own_role;
    match loser.layer() {
        Layer::TaskVar => write.time < loser.since,
        Layer::RoleVar | Layer::RoleDefault if is_own_role || is_named_for(loser) => false,
        Layer::RoleVar => writer.is_some() || !is_same_play || was_for_itself,
        Layer::RoleDefault => {
            let has_own = writer.is_some_and(|role| {
                role.vars.get(&write.definition.name).or(role.defaults.get(&write.definition.name)).is_some()
            });
            layer == Layer::Register || (writer.is_some() && !is_around(scope, writer) && (was_for_itself || has_own))
        }
        Layer::PlayVar if !is_same_play => {
            let seen = [&write.scope.play.vars, &write.scope.play_files].map(|vars| vars.get(&write.definition.name));
            !seen.into_iter().flatten().any(|definition| definition.place == loser.definition.place)
        }
        Layer::PlayVar | Layer::GroupVar | Layer::HostVar => match layer {
            _ if write.is_derived || loser.value().is_placeholder() => false,
            Layer::Register => true,
            Layer::IncludeVars => writer.is_some() || !is_same_play || loser.layer().is_inventory(),
            _ => {
                let is_elsewhere =
                    if writer.is_some() { !is_around(scope, writer) } else { !is_same_play && was_for_itself };
                is_elsewhere && !write.is_conditional && !is_initial(loser.value())
            }
        },
        _ => false,
    }
}

/// Whether a write hides another that the task was counting on.
fn replaces_fact(scope: &Scope, site: &Site, write: &FactWrite, other: &FactWrite) -> bool {
    let (writer, first_writer) = (write.scope.own_role(), other.scope.own_role());
    if other.time > write.time {
        // An `include_vars` that came later, and lost all the same.
        return !(write.is_derived || (write.is_conditional && Role::is_same(writer, first_writer)));
    }
    if write.is_derived || is_initial(&other.value) {
        return false;
    }
    if Role::is_same(writer, first_writer) {
        let is_in = |write: &FactWrite| write.task.source.name == site.template.span.source.name;
        let is_for_own_use = match [write.definition.layer, other.definition.layer] {
            [Layer::Register, Layer::Register] => !other.was_read(),
            [Layer::SetFact, Layer::SetFact] => !write.is_conditional && !is_initial(&write.value),
            _ => false,
        };
        return is_for_own_use && is_in(other) && !is_in(write) && write.was_read();
    }
    if is_around(scope, writer) || (writer.is_none() && write.definition.layer != Layer::Register) {
        return false;
    }
    let is_first_writer = Role::is_same(scope.own_role(), first_writer);
    match write.definition.layer {
        Layer::Register => is_first_writer && !(other.definition.layer == Layer::Register && other.was_read()),
        _ if is_first_writer => write.readers.get().own_role || !write.is_conditional,
        Layer::SetFact => {
            first_writer.is_some() && !write.is_conditional && !other.readers.get().others && !is_initial(&write.value)
        }
        _ => false,
    }
}

fn report(eval: &mut Eval<'_>, site: &Site, winner: &Candidate, intended: &Candidate) {
    let name = &winner.definition.name;
    let describe = |candidate: &Candidate| match (&candidate.role, candidate.layer()) {
        (Some(role), Layer::RoleVar) => format!("the `vars/` of role `{}`", role.name),
        (Some(role), Layer::RoleDefault) => format!("the default of role `{}`", role.name),
        (Some(role), layer) => format!("{layer} in role `{}`", role.name),
        (None, layer) => layer.to_string(),
    };
    let help = match (winner.layer(), intended.layer()) {
        (Layer::RoleVar, meant) if meant != Layer::RoleDefault => {
            "move the role's value to its `defaults/`, or rename one of the two"
        }
        (_, Layer::TaskVar) if winner.write.is_some() => {
            "rename one of the two, or pass the value in the `vars:` of `include_tasks` or `include_role`"
        }
        _ => "rename one of the two",
    };
    let loaded_by =
        winner.write.as_ref().filter(|_| winner.layer() == Layer::IncludeVars).map(|write| write.task.clone());
    let finding = BEATEN_VARIABLE
        .warning(format!("`{name}` gets its value from {}, not from {}", describe(winner), describe(intended)))
        .label(site.span(), "read here")
        .defined(&intended.definition, "this definition is overridden")
        .defined(&winner.definition, "this wins")
        .unless_shown(loaded_by, "loaded here")
        .help(help);
    eval.report((winner.definition.place, intended.definition.place), site, finding);
}
