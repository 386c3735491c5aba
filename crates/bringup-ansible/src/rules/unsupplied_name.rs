//! The names that something unread could supply, such as an inventory or an absent role, but by the project's own files doesn't.

use bringup_model::{Finding, Severity, Span};

use super::misspelt_variable::{self, Likeness};
use super::undefined_variable::{Absence, UNDEFINED_VARIABLE};
use crate::coverage::GapKind;
use crate::findings::PointAt;
use crate::jinja::Site;
use crate::project::{Home, Project};
use crate::variables::is_secret_name;
use crate::world::World;

/// How the name is read.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Reading {
    /// With these inputs, and nothing guards it.
    Fails,
    /// Only in a task that these inputs skip, or behind a guard.
    Other,
}

pub(super) fn judge(
    world: &mut World,
    project: &Project,
    absence: &Absence,
    site: &Site,
    reading: Reading,
) -> Option<Finding> {
    let (name, mentions) = (&*absence.name, project.mentions(&absence.name));
    let is_computed = world
        .computed_names
        .iter()
        .any(|(start, end)| name.starts_with(start) && name.ends_with(end) && start.len() + end.len() > 0);
    if project.is_partial || is_computed || mentions.definitions.iter().any(|(home, _)| *home == Home::Settings) {
        return None;
    }
    // A role's own names are no inputs unless it says so.
    let is_own = absence.named_for.as_ref().is_some_and(|role| !role.mentions(&mut world.files, name));
    let case = Case {
        world,
        project,
        absence,
        site,
        is_own,
        is_unguarded: reading == Reading::Fails || !mentions.is_optional,
    };
    let homes: Vec<_> = mentions.definitions.iter().filter(|(home, _)| *home != Home::Nested).collect();
    if homes.is_empty() { case.never_defined() } else { case.out_of_scope(&homes, reading) }
}

struct Case<'a> {
    world: &'a World,
    project: &'a Project,
    absence: &'a Absence,
    site: &'a Site,
    is_own: bool,
    is_unguarded: bool,
}

impl Case<'_> {
    fn undefined(&self, message: String) -> Finding {
        UNDEFINED_VARIABLE.warning(message).label(self.site.span(), "read here")
    }

    fn out_of_scope(&self, homes: &[&(Home, Span)], reading: Reading) -> Option<Finding> {
        let Self { world, absence, site, .. } = *self;
        let (name, mentions) = (&absence.name, self.project.mentions(&absence.name));
        let may_be_given = mentions.is_optional || !self.project.is_large();
        if !self.is_unguarded || absence.is_through_hostvars || may_be_given && !absence.skipped.is_empty() {
            return None;
        }
        let in_role =
            homes.iter().find_map(|(home, span)| if let Home::Role(role) = home { Some((role, span)) } else { None });
        if let Some((role, span)) = in_role {
            // Tasks that several roles share read one role's variable under a condition that only it meets.
            if reading == Reading::Other || world.reads.has_winner(name, site) {
                return None;
            }
            let finding =
                self.undefined(format!("`{name}` is a variable of the role `{role}`, which isn't loaded here"));
            let help = "load the role in this play first, or move the variable to `group_vars`";
            return Some(finding.defined_at(span, "defined here").help(help));
        }
        // What wasn't followed may lead to a file that was never read.
        let may_have_run = |(home, span): &&(Home, Span)| {
            *home == Home::Task && (reading == Reading::Other || absence.is_opaque && !world.files.has_read(span))
        };
        if (mentions.is_described || absence.may_be_in_file || homes.iter().any(may_have_run))
            && !(self.is_own && reading == Reading::Fails)
        {
            return None;
        }
        let span =
            homes.iter().map(|(_, span)| span).min_by_key(|it| it.source.name != site.template.span.source.name)?;
        let finding = self.undefined(format!("`{name}` is undefined here, and only other tasks define it"));
        let finding = finding.defined_at(span, "defined here, in a task that hasn't run yet or is out of scope");
        Some(finding.help("define it for this task too"))
    }

    fn never_defined(&self) -> Option<Finding> {
        let Self { world, project, absence, is_own, is_unguarded, .. } = *self;
        let (name, mentions) = (&*absence.name, project.mentions(&absence.name));
        let is_exhaustive = is_own || project.is_large();
        // One server or a list of them, each with its own setting.
        let is_pair = |other: &str| {
            let is_item = project.mentions(other).definitions.iter().any(|(home, _)| *home == Home::Loop);
            name.trim_end_matches('s') == other.trim_end_matches('s') && !is_item
        };
        let is_slip = |(meant, likeness): &(&str, Likeness)| match likeness {
            Likeness::Close if is_unguarded => true,
            Likeness::Close => mentions.definitions.is_empty() && !is_pair(meant),
            Likeness::Loose if !project.mentions(meant).is_read && !name.starts_with(meant) => true,
            Likeness::Loose if absence.may_be_in_file => false,
            Likeness::Loose => is_unguarded && !mentions.is_described && (is_exhaustive || !absence.is_open),
        };
        if let Some((meant, _)) = misspelt_variable::in_project(name, project).find(is_slip) {
            return Some(misspelt_variable::of_names(
                Severity::Warning,
                name,
                self.site.span(),
                meant,
                project.definition(meant),
            ));
        }
        let starts_it = |word: &str| name.starts_with(&format!("{word}_"));
        let is_foreign = world.absent_roles.iter().any(|role| role.split(['-', '_', '.']).any(starts_it));
        let is_in_file = absence.may_be_in_file || world.files.gaps.iter().any(|gap| gap.kind == GapKind::VaultFile);
        let may_be_hidden = is_foreign
            || is_in_file
            || name.starts_with("ansible_")
            || is_secret_name(name)
            || absence.is_through_hostvars;
        let is_known = mentions.is_described || !mentions.definitions.is_empty();
        (is_unguarded && is_exhaustive && !may_be_hidden && !is_known).then(|| {
            let finding =
                self.undefined(format!("nothing in the project defines `{name}` or documents it as a required input"));
            finding.help("correct the name, give it a default, or pass the inventory or the `-e` that has it")
        })
    }
}
