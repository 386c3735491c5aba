//! Flux's `postBuild`, which puts variables into the text that kustomize has built.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use bringup_model::secret::STAND_IN;
use bringup_model::{Finding, Json, Object, Origin, Source, glob, quoted_list, read_objects};

use crate::LoadError;
use crate::rules::{invalid_expression::INVALID_EXPRESSION, undefined_variable::UNDEFINED_VARIABLE};
use crate::sources::Made;

const SWITCH: &str = "kustomize.toolkit.fluxcd.io/substitute";
const MAX_DEPTH: usize = 20;
/// Each comes before those that it begins with.
const OPERATORS: [&str; 18] =
    [":=", ":-", ":?", ":+", "=", ":", ",,", ",", "^^", "^", "//", "/#", "/%", "/", "##", "#", "%%", "%"];

#[derive(Clone, Default)]
pub(crate) struct Substitution {
    pub(crate) values: BTreeMap<String, String>,
    /// One for each ConfigMap or Secret that may have more variables, and couldn't be read.
    pub(crate) unread: Vec<Finding>,
}

impl Substitution {
    /// `trace` is given the objects before anything is said about them.
    pub(super) fn read(&self, built: &Arc<Source>, trace: impl Fn(&mut [Object])) -> Result<Made, LoadError> {
        let (mut made, mut expansions) = (Made::from(read_objects(built)?), Vec::new());
        let mut raw = made.objects.clone();
        for object in &mut made.objects {
            let mut expansion = Expansion { substitution: self, unknown: BTreeSet::new(), depth: 0 };
            let result = expansion.object(object, &built.name);
            expansions.push((expansion.unknown, result));
        }
        trace(&mut made.objects);
        trace(&mut raw);
        let (mut errors, mut unknown) = (Vec::new(), BTreeSet::new());
        for (object, (names, result)) in raw.iter().zip(expansions) {
            if let Err(cause) = result {
                let finding =
                    INVALID_EXPRESSION.error(format!("Flux can't substitute variables in {}: {cause}", object.key));
                errors.push(finding.at(object, "", "").help(escape_help()));
            } else if self.unread.is_empty() && !names.is_empty() {
                made.findings.push(undefined(object, &names));
            }
            unknown.extend(names);
        }
        if !unknown.is_empty() {
            let note = format!("placeholders are used for {}", quoted_list(unknown));
            made.findings.extend(self.unread.iter().map(|finding| finding.clone().note(&note)));
        }
        if errors.is_empty() { Ok(made) } else { Err(LoadError::Input(errors)) }
    }
}

fn escape_help() -> String {
    format!("if it is meant for another program, write `$${{`, or annotate the object `{SWITCH}: disabled`")
}

fn undefined(object: &Object, names: &BTreeSet<String>) -> Finding {
    UNDEFINED_VARIABLE
        .warning(format!("`postBuild` has no value for {} in {}", quoted_list(names), object.key))
        .at(object, "", "")
        .note("with strict substitution Flux fails the whole Kustomization; otherwise it substitutes an empty string")
        .help(format!("define it; {}", escape_help()))
}

struct Expansion<'a> {
    substitution: &'a Substitution,
    /// The variables that have neither a value nor a default.
    unknown: BTreeSet<String>,
    depth: usize,
}

impl Expansion<'_> {
    /// The result is read as YAML again, so a value that looks like a number becomes one.
    fn object(&mut self, object: &mut Object, name: &str) -> Result<(), String> {
        let Origin::Document { text, .. } = &object.origin else { return Ok(()) };
        if !text.text().contains('$') || [object.label(SWITCH), object.annotation(SWITCH)].contains(&Some("disabled")) {
            return Ok(());
        }
        let source = Source::new(name, self.text(text.text())?);
        let result = read_objects(&source).map_err(|fault| format!("the result is broken, since {}", fault.message))?;
        *object = result.0.into_iter().next().ok_or("the result is empty")?;
        Ok(())
    }

    fn text(&mut self, mut rest: &str) -> Result<String, String> {
        let mut out = String::new();
        while let Some((before, after)) = rest.split_once('$') {
            out.push_str(before);
            if let Some(inside) = after.strip_prefix('{') {
                rest = inside;
                let shown = || inside.split_inclusive(['}', '\n']).next().unwrap_or_default().trim_end();
                out +=
                    &self.expression(&mut rest).ok_or_else(|| format!("`${{{}` is not a valid variable", shown()))?;
            } else {
                out.push('$');
                rest = after.strip_prefix('$').unwrap_or(after);
            }
        }
        Ok(out + rest)
    }

    /// From after its opening brace to after its closing one.
    fn expression(&mut self, rest: &mut &str) -> Option<String> {
        let is_length = skip(rest, "#");
        let name;
        (name, *rest) = rest.split_at(rest.find(|c: char| !c.is_alphanumeric() && c != '_').unwrap_or(rest.len()));
        let operator = OPERATORS.into_iter().find(|operator| skip(rest, operator)).unwrap_or_default();
        let first = match operator {
            "" => String::new(),
            _ if operator.starts_with('/') => self.argument(rest, "/")?,
            ":" => self.argument(rest, ":}")?,
            _ => self.argument(rest, "}")?,
        };
        let second = if skip(rest, "/") || skip(rest, ":") { Some(self.argument(rest, "}")?) } else { None };
        (!name.is_empty() && skip(rest, "}")).then_some(())?;
        let known = self.substitution.values.get(name);
        if OPERATORS[..5].contains(&operator) {
            return Some(known.filter(|value| !value.is_empty()).cloned().unwrap_or(first));
        }
        let value = known.map_or_else(|| self.missing(name), String::as_str);
        Some(if is_length { value.len().to_string() } else { operate(value, operator, &first, second.as_deref()) })
    }

    fn missing(&mut self, name: &str) -> &'static str {
        self.unknown.insert(name.to_owned());
        if self.substitution.unread.is_empty() { "" } else { STAND_IN }
    }

    fn argument(&mut self, rest: &mut &str, ends: &str) -> Option<String> {
        let mut out = String::new();
        loop {
            let next = rest.chars().next().filter(|_| self.depth < MAX_DEPTH)?;
            if ends.contains(next) {
                return Some(out);
            } else if skip(rest, "${") {
                self.depth += 1;
                out += &self.expression(rest)?;
                self.depth -= 1;
            } else if skip(rest, "\\/") {
                out.push('/');
            } else {
                out.push(next);
                *rest = &rest[next.len_utf8()..];
            }
        }
    }
}

fn skip(rest: &mut &str, start: &str) -> bool {
    rest.strip_prefix(start).map(|after| *rest = after).is_some()
}

fn operate(value: &str, operator: &str, first: &str, second: Option<&str>) -> String {
    let (head, tail) = value.split_at(value.chars().next().map_or(0, char::len_utf8));
    let cuts = || (0..=value.len()).filter(|at| value.is_char_boundary(*at));
    let mut prefixes = cuts().filter(|at| glob(first, &value[..*at]));
    let mut suffixes = cuts().filter(|at| glob(first, &value[*at..]));
    let new = second.unwrap_or_default();
    match operator {
        "," => head.to_lowercase() + tail,
        ",," => value.to_lowercase(),
        "^" => head.to_uppercase() + tail,
        "^^" => value.to_uppercase(),
        "#" => value[prefixes.next().unwrap_or(0)..].to_owned(),
        "##" => value[prefixes.next_back().unwrap_or(0)..].to_owned(),
        "%" => value[..suffixes.next_back().unwrap_or(value.len())].to_owned(),
        "%%" => value[..suffixes.next().unwrap_or(value.len())].to_owned(),
        "/" => value.replacen(first, new, 1),
        "//" => value.replace(first, new),
        "/#" => value.strip_prefix(first).map_or(value.to_owned(), |rest| format!("{new}{rest}")),
        "/%" => value.strip_suffix(first).map_or(value.to_owned(), |rest| format!("{rest}{new}")),
        ":" => {
            let Ok(start) = first.trim().parse::<isize>() else { return value.to_owned() };
            let start = usize::try_from(start).unwrap_or(value.chars().count().saturating_add_signed(start));
            value.chars().skip(start).take(new.parse().unwrap_or(usize::MAX)).collect()
        }
        _ => value.to_owned(),
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    fn expand(text: &str) -> Result<String, String> {
        let values = [("a", "Gpu.pool.é"), ("empty", "")].map(|(name, value)| (name.to_owned(), value.to_owned()));
        let substitution = Substitution { values: values.into(), unread: Vec::new() };
        Expansion { substitution: &substitution, unknown: BTreeSet::new(), depth: 0 }.text(text)
    }

    #[test]
    fn the_shells_forms_are_read_as_flux_reads_them() {
        for (text, expected) in [
            ("${a} $a $${a} $$ ${b}|", "Gpu.pool.é $a ${a} $ |"),
            ("${b:=x:y/z} ${empty:-${a:0:3}!} ${a=x}", "x:y/z Gpu! Gpu.pool.é"),
            ("${a,} ${a^^} ${a: -1} ${#empty}", "gpu.pool.é GPU.POOL.É é 0"),
            ("${a#*.} ${a##*.} ${a%.*} ${a%%.*}", "pool.é é Gpu.pool Gpu"),
            ("${a/./-} ${a//./\\/} ${a/#Gpu/} ${a/%é/e}", "Gpu-pool.é Gpu/pool/é .pool.é Gpu.pool.e"),
        ] {
            assert_eq!(expand(text).as_deref(), Ok(expected));
        }
        for text in ["${a", "${}", "${a.b}", "${a-b}", "${a[0]}", "${!a}"] {
            assert!(expand(text).is_err(), "{text}");
        }
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..ProptestConfig::default() })]

        #[test]
        fn any_text_is_read_and_comes_back_once_it_is_escaped(text in r"(\$\{a|[-${}:=,^/#%*\\ aé0-9]){0,20}") {
            _ = expand(&text);
            prop_assert_eq!(expand(&text.replace('$', "$$")), Ok(text));
        }
    }
}
