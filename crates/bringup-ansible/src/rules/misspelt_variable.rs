use std::rc::Rc;

use bringup_model::{Finding, Severity, Span, closest};

use crate::findings::PointAt;
use crate::variables::{Definition, FactWrite, Layer};

bringup_model::rule! {
    /// Nothing defines a name, and something defines one very like it.
    ///
    /// ## Why it matters
    /// The task fails as undefined. Behind a `default` it doesn't even fail: the fallback is used, and the value that was set
    /// is not. That is reported only if nothing at all reads the name that was set. So is a fact that gets its first
    /// value under one spelling, and a later one under another.
    ///
    /// ## What to do
    /// Use one spelling in both places.
    pub MISSPELT_VARIABLE = "ansible-misspelt-variable"
}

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
    let differs_in_case = name.replace('_', "").eq_ignore_ascii_case(&other.replace('_', ""));
    let distance = strsim::osa_distance(name, other);
    differs_in_case || (name.len() >= 5 && distance <= slips && letters(name) != letters(other))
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
pub(super) fn likely<'d>(name: &str, definitions: &'d [Rc<Definition>]) -> Option<&'d Rc<Definition>> {
    let extends = |long: &str, short: &str| {
        let rest = long
            .strip_prefix(short)
            .and_then(|it| it.strip_prefix('_'))
            .or_else(|| long.strip_suffix(short)?.strip_suffix('_'));
        short.len() > long.len() / 2 && rest.is_some_and(|word| !word.contains('_'))
    };
    let names = || definitions.iter().map(|definition| &*definition.name);
    let by_word = || names().find(|other| extends(name, other) || extends(other, name));
    let is_near =
        |other: &&str| name.len() > 3 && strsim::osa_distance(name, other) <= 3 && !has_another_word(name, other);
    let meant = names()
        .find(|other| is_typo(name, other))
        .or_else(by_word)
        .or_else(|| closest(name, names().filter(is_near)))?;
    definitions.iter().find(|definition| &*definition.name == meant)
}

/// Whether a word differs in most of its letters, as `old` does from `new`. Such names mean different things.
fn has_another_word(name: &str, other: &str) -> bool {
    let is_another = |(a, b): (&str, &str)| 2 * strsim::osa_distance(a, b) > a.len().max(b.len());
    let (name, other) = (name.to_lowercase(), other.to_lowercase());
    name.split('_').count() == other.split('_').count() && name.split('_').zip(other.split('_')).any(is_another)
}

pub(super) fn finding(severity: Severity, name: &str, read: Span, meant: &Definition) -> Finding {
    MISSPELT_VARIABLE
        .finding(severity, format!("`{name}` is undefined, and `{}` is defined", meant.name))
        .label(read, "read here")
        .defined(meant, "a similar name")
        .help(format!("did you mean `{}`?", meant.name))
}
