use std::collections::{BTreeMap, BTreeSet};
use std::rc::Rc;

use bringup_model::{Finding, Severity, Span, closest};

use crate::eval::{gathered_facts, is_gathered_fact};
use crate::findings::PointAt;
use crate::project::Project;
use crate::value::Name;
use crate::variables::{Definition, FactWrite, Layer};

bringup_model::rule! {
    /// A variable is undefined, but one with a very similar name is defined.
    ///
    /// ## Why it matters
    /// The task fails with an undefined variable. If the expression has a `default`, it silently uses the fallback
    /// instead of the value that you set.
    ///
    /// ## What to do
    /// Use one spelling in both places.
    pub MISSPELT_VARIABLE = "ansible-misspelt-variable"
}

const MAGIC_NAMES: [&str; 6] =
    ["inventory_hostname", "inventory_hostname_short", "hostvars", "group_names", "playbook_dir", "role_path"];

pub(super) fn is_typo(name: &str, other: &str) -> bool {
    is_within(name, other, 1)
}

/// A slip of this many letters, other than in a number or a one-letter word, which tell siblings apart.
fn is_within(name: &str, other: &str, slips: usize) -> bool {
    let letters = |name: &str| {
        name.to_lowercase()
            .split('_')
            .filter(|word| word.len() > 1)
            .collect::<String>()
            .replace(|c: char| c.is_ascii_digit(), "")
    };
    let is_near =
        || name.chars().count().abs_diff(other.chars().count()) <= slips && strsim::osa_distance(name, other) <= slips;
    let [bare, other_bare] = [name, other].map(|it| it.bytes().filter(|c| *c != b'_').map(|c| c.to_ascii_lowercase()));
    bare.eq(other_bare) || (name.len() >= 5 && is_near() && letters(name) != letters(other))
}

/// A fact that nothing reads, set before one of nearly its name in the same file: it was meant as that one's first value.
pub(super) fn misspelt_initializer<'d>(
    writes: &[Rc<FactWrite>],
    unread: &[&'d Rc<Definition>],
) -> Option<&'d Rc<Definition>> {
    let is_twin = |first: &Definition, fact: &Definition| {
        [first.layer, fact.layer] == [Layer::SetFact; 2]
            && first.key.source.name == fact.key.source.name
            && first.key.range.start < fact.key.range.start
            && is_within(&first.name, &fact.name, 1 + fact.name.len() / 16)
    };
    unread.iter().copied().find(|first| writes.iter().any(|write| is_twin(first, &write.definition)))
}

/// The definition that was most likely meant: a few letters away, or with a word more or less.
pub(super) fn likely<'d>(name: &str, defined: &BTreeMap<&str, &'d Rc<Definition>>) -> Option<&'d Rc<Definition>> {
    let extends = |long: &str, short: &str| {
        let rest = long
            .strip_prefix(short)
            .and_then(|it| it.strip_prefix('_'))
            .or_else(|| long.strip_suffix(short)?.strip_suffix('_'));
        short.len() > long.len() / 2 && rest.is_some_and(|word| !word.contains('_'))
    };
    let names = || defined.keys().copied();
    let by_word = || names().find(|other| extends(name, other) || extends(other, name));
    let is_near =
        |other: &&str| name.len() > 3 && strsim::osa_distance(name, other) <= 3 && !has_another_word(name, other);
    let meant = names()
        .find(|other| is_typo(name, other))
        .or_else(by_word)
        .or_else(|| closest(name, names().filter(is_near)))?;
    defined.get(meant).copied()
}

/// Whether a word differs in most of its letters, as `old` does from `new`. Such names mean different things.
fn has_another_word(name: &str, other: &str) -> bool {
    let is_another = |(a, b): (&str, &str)| 2 * strsim::osa_distance(a, b) > a.len().max(b.len());
    let (name, other) = (name.to_lowercase(), other.to_lowercase());
    name.split('_').count() == other.split('_').count() && name.split('_').zip(other.split('_')).any(is_another)
}

/// How like another a name must be.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Likeness {
    /// A letter, an underscore or the order of the words differs.
    Close,
    /// Also a few letters, or a word more or less.
    Loose,
}

fn is_reordered(name: &str, other: &str) -> bool {
    fn words(name: &str) -> Vec<&str> {
        let mut words: Vec<_> = name.split('_').collect();
        words.sort_unstable();
        words
    }
    name.len() == other.len() && name != other && words(name) == words(other)
}

fn is_close(name: &str, other: &str) -> bool {
    name != other && name.len().abs_diff(other.len()) < 3 && (is_typo(name, other) || is_reordered(name, other))
}

/// Whether it is the other without one of its words, of which there must be enough to tell.
fn lacks_a_word(name: &str, other: &str) -> bool {
    let (words, others) = (|| name.split('_'), || other.split('_'));
    let differs_at = || words().zip(others()).take_while(|(a, b)| a == b).count();
    name.len() < other.len() && words().skip(differs_at()).eq(others().skip(differs_at() + 1)) && others().count() >= 4
}

/// The names of the project's, or of Ansible's, that may have been meant, the likeliest first.
pub(super) fn in_project<'p>(name: &'p str, project: &'p Project) -> impl Iterator<Item = (&'p str, Likeness)> {
    let names = || project.defined.iter().map(String::as_str);
    let is_loose = move |other: &&str| {
        let is_near = name.len() > 8 && name.len().abs_diff(other.len()) <= 2 && is_within(name, other, 2);
        is_near && !has_another_word(name, other) || lacks_a_word(name, other) || lacks_a_word(other, name)
    };
    let close = names().chain(MAGIC_NAMES).filter(move |other| is_close(name, other)).map(|it| (it, Likeness::Close));
    close.chain(names().filter(is_loose).map(|it| (it, Likeness::Loose)))
}

/// The definitions that nothing reads, each with one of nearly its name that is read, and that it was meant to override.
pub(super) fn unread_twins<'d>(
    unread: &[&'d Rc<Definition>],
    read: &BTreeSet<Name>,
    defined: &BTreeMap<&str, &'d Rc<Definition>>,
) -> Vec<(&'d Definition, &'d Definition)> {
    let used: Vec<&Definition> = read.iter().filter_map(|name| defined.get(&**name).copied()).map(Rc::as_ref).collect();
    let twin = |unread: &'d Definition| {
        // Side by side in one file, the two are more likely a pair.
        let is_apart = |other: &Definition| other.key.source.name != unread.key.source.name;
        Some((unread, *used.iter().find(|it| is_apart(it) && is_close(&unread.name, &it.name))?))
    };
    unread.iter().filter(|it| it.layer != Layer::Register && it.name.len() > 8).filter_map(|it| twin(it)).collect()
}

pub(super) fn of_unread(unread: &Definition, meant: &Definition) -> Finding {
    MISSPELT_VARIABLE
        .warning(format!("`{}` is set but never used, while `{}` is used", unread.name, meant.name))
        .defined(unread, "set here")
        .defined(meant, "a similar name")
        .help(format!("did you mean `{}`?", meant.name))
}

/// Any name that starts with `ansible_` may be a fact, but not one that is a slip away from a common fact.
pub(super) fn check_fact(name: &str, read: Span) -> Option<Finding> {
    let fact = name.strip_prefix("ansible_").filter(|_| !is_gathered_fact(name))?;
    let meant = gathered_facts().find(|other| fact.len() > 6 && is_close(fact, other))?;
    Some(of_names(Severity::Warning, name, read, &format!("ansible_{meant}"), None))
}

pub(super) fn of_names(severity: Severity, name: &str, read: Span, meant: &str, key: Option<&Span>) -> Finding {
    let finding = MISSPELT_VARIABLE.finding(severity, format!("`{name}` is undefined, and `{meant}` is defined"));
    let finding = finding.label(read, "read here").help(format!("did you mean `{meant}`?"));
    key.into_iter().fold(finding, |finding, key| finding.defined_at(key, "a similar name"))
}

pub(super) fn finding(severity: Severity, name: &str, read: Span, meant: &Definition) -> Finding {
    of_names(severity, name, read, &meant.name, None).defined(meant, "a similar name")
}
