use std::cell::OnceCell;
use std::collections::{BTreeMap, BTreeSet};
use std::rc::Rc;

use bringup_model::{Finding, Severity, Span};

use super::fact_on_other_hosts::{self, Elsewhere};
use super::unsupplied_name::{self, Reading};
use super::{failed_paths, foreign_template, misspelt_variable};
use crate::coverage::GapKind;
use crate::eval::{Eval, is_gathered_fact};
use crate::findings::{FindingKey, PointAt};
use crate::jinja::Site;
use crate::project::Project;
use crate::roles::Role;
use crate::syntax::Action;
use crate::value::Name;
use crate::variables::{Definition, FactWrite, Layer};
use crate::world::World;

bringup_model::rule! {
    /// A task uses a variable that is undefined, either always or under some conditions.
    ///
    /// ## Why it matters
    /// The task fails, often long into a run. The usual causes are a `set_fact` under a `when`, a role that this
    /// playbook doesn't run, variables that have gone out of scope, and `gather_facts: false`.
    ///
    /// If the inventory or a role isn't available to the check, this is only a warning.
    ///
    /// ## What to do
    /// Define the variable in all cases, or guard its use with `default` or `is defined`. If it comes from `-e` or an
    /// inventory, pass the same to `bringup check`.
    pub UNDEFINED_VARIABLE = "ansible-undefined-variable"
}

/// A name that a host lacks at one moment.
#[derive(Clone)]
#[expect(clippy::struct_excessive_bools, reason = "they are independent")]
pub(crate) struct Absence {
    pub(crate) name: Name,
    pub(crate) host: usize,
    /// Something that wasn't analysed may have defined it.
    pub(crate) is_opaque: bool,
    /// An inventory or a caller that wasn't given may define it.
    pub(crate) is_open: bool,
    pub(crate) is_through_hostvars: bool,
    /// A file of variables that couldn't be read may have it.
    pub(crate) may_be_in_file: bool,
    /// The role that reads it, if it starts with that role's name.
    pub(crate) named_for: Option<Rc<Role>>,
    /// The read of the variable whose value has this name in it.
    pub(crate) via: Option<Site>,
    /// The writes of it that happen only on other paths.
    pub(crate) skipped: Vec<Rc<FactWrite>>,
}

struct Use {
    absence: Absence,
    site: Site,
    outer: Option<Span>,
    severity: Severity,
    is_title: bool,
    /// It is in an `assert` that has words of its own for failing, as a check of the user's input does.
    is_validation: bool,
    elsewhere: Option<Elsewhere>,
    /// Why the runs that would fail here have stopped before.
    earlier: Option<FindingKey>,
    step: u64,
}

/// The reads of undefined names. They are judged at the end, when all definitions and reads are known.
#[derive(Default)]
pub(crate) struct Unresolved {
    uses: Vec<Use>,
    seen: BTreeSet<(u64, usize, usize, Severity)>,
    /// The first read of each absent name, guarded or not.
    absent: BTreeMap<Name, (Site, u64)>,
    /// The same, with those that something unread may define, and those of the tasks that don't run.
    glimpsed: BTreeMap<Name, (Site, Absence, u64)>,
    /// The names that an `assert` demands of the user.
    demanded: BTreeSet<Name>,
}

pub(crate) fn note_absent(eval: &mut Eval<'_>, site: &Site, absence: &Absence) {
    let (name, step, owner) = (&absence.name, eval.world.steps, foreign_template::owner(&absence.name, site));
    if owner.is_none() {
        eval.world.unresolved.glimpsed.entry(Rc::clone(name)).or_insert_with(|| (site.clone(), absence.clone(), step));
    }
    if !eval.is_observed() {
        return;
    }
    if absence.is_open && eval.task.is_some_and(|task| matches!(task.action, Action::Assert { .. })) {
        eval.world.unresolved.demanded.insert(Rc::clone(name));
    }
    if let Some(tool) = owner.filter(|_| eval.is_plausible()) {
        let finding = foreign_template::finding(Severity::Warning, site, foreign_template::phrase(site), tool);
        eval.report((site.template.id, name), site, finding);
    } else if !absence.is_opaque {
        eval.world.unresolved.absent.entry(Rc::clone(name)).or_insert_with(|| (site.clone(), step));
    }
}

pub(crate) fn note_undefined(eval: &mut Eval<'_>, site: &Site, absence: &Absence) {
    // Which task of a block failed can't be told, so its `rescue` may count on any of their results.
    let is_excused =
        eval.lane.scope.is_in_recovery && absence.skipped.iter().any(|it| it.definition.layer == Layer::Register);
    // Nor can it be told how one host's conditions go with another's.
    // Nor which groups a host is in that no inventory shows.
    let is_apart =
        eval.is_supposed() && absence.skipped.iter().any(|it| absence.is_through_hostvars || it.is_for_some_groups);
    if is_excused || is_apart || !eval.is_observed() {
        return;
    }
    let Some(severity) = eval.failure_severity() else { return };
    if !eval.world.unresolved.seen.insert((site.template.id, site.range.start, absence.host, severity)) {
        return;
    }
    let elsewhere = fact_on_other_hosts::find(eval.world, &absence.name, absence.host);
    let earlier = absence.skipped.first().filter(|_| !absence.is_opaque).and_then(|write| {
        failed_paths::earlier_cause(eval, FindingKey::of(&UNDEFINED_VARIABLE, &absence.name), &write.definition)
    });
    let has_words = |messages: &[_]| !messages.is_empty() || eval.lane.scope.has_rescue;
    let is_validation =
        eval.task.is_some_and(|task| matches!(&task.action, Action::Assert { messages, .. } if has_words(messages)));
    let (outer, is_title, step) =
        (absence.via.as_ref().map(Site::span).or_else(|| eval.outer_span(site)), eval.is_title, eval.world.steps);
    eval.world.unresolved.uses.push(Use {
        absence: absence.clone(),
        site: site.clone(),
        outer,
        severity,
        is_title,
        is_validation,
        elsewhere,
        earlier,
        step,
    });
}

pub(crate) fn report_unresolved(world: &mut World) {
    let Unresolved { uses, mut absent, mut glimpsed, mut demanded, .. } = std::mem::take(&mut world.unresolved);
    let (definitions, read) = (world.files.definitions.clone(), world.reads.names());
    let mut by_name: BTreeMap<&str, &Rc<Definition>> = BTreeMap::new();
    for definition in &definitions {
        by_name.entry(&definition.name).or_insert(definition);
    }
    let unread: Vec<_> =
        by_name.values().copied().filter(|it| !read.contains(&it.name) && it.layer != Layer::LoopVar).collect();
    let slip = |name: &str| {
        unread
            .iter()
            .copied()
            .find(|it| it.name.len().abs_diff(name.len()) < 3 && misspelt_variable::is_typo(name, &it.name))
    };
    demanded.retain(|name| !by_name.contains_key(&**name) && slip(name).is_none());
    let (mut counted, project) = (BTreeSet::new(), OnceCell::new());
    let unsupplied = |world: &mut World, absence: &Absence, site: &Site, reading| {
        let project = project_of(&project, world)?;
        unsupplied_name::judge(world, project, absence, site, reading)
    };
    for it in &uses {
        let (name, defined) = (&it.absence.name, by_name.get(&*it.absence.name).copied());
        absent.remove(name);
        glimpsed.remove(name);
        let is_sure = !it.absence.is_open && !it.absence.is_opaque;
        let meant = match defined {
            None if is_sure && !is_gathered_fact(name) => {
                misspelt_variable::likely(name, &by_name).filter(|meant| !is_reader(meant, &it.site))
            }
            None if !it.absence.is_opaque => slip(name),
            Some(_) => misspelt_variable::misspelt_initializer(&it.absence.skipped, &unread),
            None => None,
        };
        let is_passed_on =
            |definition: &Rc<Definition>| definition.written.as_ref().is_some_and(|it| it.text().contains(&**name));
        if it.is_validation && meant.is_none() && !is_gathered_fact(name) && defined.is_none_or(is_passed_on) {
            demanded.insert(Rc::clone(name));
        }
        let is_shared = it.elsewhere.as_ref().is_some_and(|elsewhere| elsewhere.may_be_here_too);
        let finding = judge(world, it, defined, meant);
        let asks_project = !is_shared && !it.is_validation;
        let finding =
            finding.or_else(|| asks_project.then(|| unsupplied(world, &it.absence, &it.site, Reading::Fails))?);
        match finding.filter(|_| !demanded.contains(name)) {
            Some(finding) if finding.rule.name == super::foreign_template::FOREIGN_TEMPLATE.name => {
                world.findings.add(it.step, (it.site.template.id, name), finding);
            }
            Some(finding) => {
                world.findings.add_after(
                    it.earlier,
                    it.step,
                    name,
                    finding.unless_shown(it.outer.clone(), "reached from here"),
                );
            }
            None if counted.insert(name) => world.gap(GapKind::UncheckedName, &it.site.span()),
            None => {}
        }
    }
    for (name, (site, step)) in absent.iter().filter(|(name, _)| !by_name.contains_key(&***name)) {
        if let Some(meant) = slip(name) {
            world.findings.add(*step, name, misspelt_variable::finding(Severity::Warning, name, site.span(), meant));
            glimpsed.remove(name);
        }
    }
    for (name, (site, absence, step)) in
        glimpsed.iter().filter(|(name, _)| !by_name.contains_key(&***name) && !demanded.contains(*name))
    {
        if let Some(finding) = unsupplied(world, absence, site, Reading::Other) {
            world.findings.add(*step, name, finding);
        }
    }
    for (name, site) in world.reads.sites().filter(|(name, _)| !by_name.contains_key(&***name)) {
        if let Some(finding) = misspelt_variable::check_fact(name, site.span()) {
            world.findings.add(world.steps, name, finding);
        }
    }
    for (definition, meant) in misspelt_variable::unread_twins(&unread, &read, &by_name) {
        if project_of(&project, world)
            .map(|it| it.mentions(&definition.name))
            .is_some_and(|it| !it.is_read && !it.is_described)
        {
            world.findings.add(world.steps, &definition.name, misspelt_variable::of_unread(definition, meant));
        }
    }
}

/// It is read when first needed. Whoever calls a role that is checked alone is another project.
fn project_of<'p>(cell: &'p OnceCell<Option<Project>>, world: &World) -> Option<&'p Project> {
    cell.get_or_init(|| (!world.is_role_alone).then(|| Project::around(&world.playbook, &world.files))).as_ref()
}

fn judge(world: &World, it: &Use, defined: Option<&Rc<Definition>>, meant: Option<&Rc<Definition>>) -> Option<Finding> {
    let Absence { name, is_open, is_opaque, skipped, .. } = &it.absence;
    let severity = if *is_open || *is_opaque { Severity::Warning } else { it.severity };
    let host = &world.inventory.hosts[it.absence.host].name;
    if let Some(tool) = foreign_template::owner(name, &it.site) {
        return Some(
            foreign_template::finding(severity, &it.site, foreign_template::phrase(&it.site), tool)
                .unless_shown(it.outer.clone(), "reached from here"),
        );
    }
    if let Some(meant) = meant {
        return Some(misspelt_variable::finding(severity, name, it.site.span(), meant));
    }
    if *is_opaque || it.elsewhere.as_ref().is_some_and(|elsewhere| elsewhere.may_be_here_too && skipped.is_empty()) {
        return None;
    }
    let undefined = |message: String| UNDEFINED_VARIABLE.finding(severity, message).label(it.site.span(), "read here");
    if !skipped.is_empty() {
        let mut places = BTreeSet::new();
        let finding = undefined(format!("`{name}` is undefined on some paths"));
        let finding = skipped
            .iter()
            .filter(|it| places.insert(it.definition.place))
            .take(3)
            .fold(finding, |finding, write| finding.defined(&write.definition, "set here, but not always"));
        return Some(finding.help("define it on every path, or guard the read with the same condition"));
    }
    if let Some(elsewhere) = &it.elsewhere {
        return Some(fact_on_other_hosts::finding(severity, host, it.site.span(), elsewhere));
    }

    let is_loop_variable = defined.is_some_and(|definition| definition.layer == Layer::LoopVar);
    if *is_open {
        return None;
    }
    let place = if it.is_title { "in this task's title".to_owned() } else { format!("on `{host}`") };
    let finding = undefined(format!("`{name}` is undefined {place}"));
    Some(match defined {
        _ if is_gathered_fact(name) => {
            finding.help("this host's facts were never gathered: turn on `gather_facts`, or run `setup`")
        }
        Some(_) if is_loop_variable && it.is_title => {
            finding.help("a task's title is templated once, outside the loop; use `loop_control.label` instead")
        }
        _ if &**name == "item" => {
            finding.help("this task has no loop, and a loop variable exists only inside its own loop")
        }
        Some(definition) => finding.defined(definition, why_unseen(definition.layer, it.absence.is_through_hostvars)),
        None => finding.help(format!(
            "define it, give it a `default`, or pass `-e {name}=VALUE` if you pass that to `ansible-playbook`"
        )),
    })
}

/// Whether the read is in this definition's own value.
fn is_reader(definition: &Definition, site: &Site) -> bool {
    let read = &site.template.span;
    definition
        .written
        .as_ref()
        .is_some_and(|it| it.source.name == read.source.name && it.range.contains(&read.range.start))
}

fn why_unseen(layer: Layer, is_through_hostvars: bool) -> &'static str {
    match layer {
        Layer::SetFact | Layer::Register | Layer::IncludeVars => "set here, but this task hasn't run yet",
        Layer::GroupVar | Layer::HostVar => "defined here, for other hosts",
        _ if is_through_hostvars => "defined here, which `hostvars` doesn't show",
        _ => "defined here, which is out of scope",
    }
}
