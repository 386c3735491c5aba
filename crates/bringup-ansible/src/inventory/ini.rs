//! Ansible's INI inventory.

use std::ops::Range;
use std::rc::Rc;

use bringup_model::yaml::{self, Dialect};
use bringup_model::{Fault, Source};

use super::pattern::expand_ranges;
use super::{HostKind, Inventory};
use crate::jinja;
use crate::rules::invalid_playbook::INVALID_PLAYBOOK;
use crate::syntax::{Reader, split_words, unquoted};
use crate::value::{Shape, Value};
use crate::variables::{Definition, Layer, Vars};

impl Inventory {
    pub(super) fn read_ini(&mut self, reader: &mut Reader<'_>) -> Result<(), Fault> {
        let source = reader.source;
        let (mut group, mut section, mut end) = ("all", "hosts", 0);
        for raw in source.text.split_inclusive(['\n', '\r']) {
            let (line, start) = (raw.trim(), end + raw.len() - raw.trim_start().len());
            end += raw.len();
            if line.is_empty() || line.starts_with(['#', ';']) {
                continue;
            }
            let words = split_words(line).into_iter().take_while(|word| !line[word.clone()].starts_with('#'));
            let words: Vec<Range<usize>> = words.map(|word| start + word.start..start + word.end).collect();
            let Some(first) = words.first().map(|word| source.span(word.clone())) else { continue };
            let word = &source.text[first.range.clone()];
            if let Some(header) = word.strip_prefix('[').and_then(|rest| rest.strip_suffix(']')) {
                (group, section) = header.split_once(':').unwrap_or((header, "hosts"));
                if !["hosts", "vars", "children"].contains(&section) {
                    let message = format!("`{section}` is not a kind of section: expected `vars` or `children`");
                    return Err(INVALID_PLAYBOOK.error(message).label(first, "").into());
                }
                self.groups.entry(group.into()).or_default();
            } else if section == "children" {
                self.nest(group, word);
            } else if section == "vars" {
                let definition = assignment(reader, start..start + line.len(), Layer::GroupVar)?;
                self.groups.entry(group.into()).or_default().vars.insert(definition);
            } else {
                let mut vars = Vars::default();
                for word in &words[1..] {
                    vars.insert(assignment(reader, word.clone(), Layer::HostVar)?);
                }
                for name in expand_ranges(word, &first)? {
                    let host = self.add_host(&name, HostKind::Listed);
                    self.join(host, group);
                    self.hosts[host].vars.extend(&vars);
                }
            }
        }
        Ok(())
    }
}

fn assignment(reader: &mut Reader<'_>, range: Range<usize>, layer: Layer) -> Result<Rc<Definition>, Fault> {
    let source = reader.source;
    let Some((key, text)) = source.text[range.clone()].split_once('=') else {
        return Err(INVALID_PLAYBOOK.error("expected `name=value`").label(source.span(range), "").into());
    };
    let written = source.span(range.end - text.trim_start().len()..range.end);
    // On a host's line the shell's quoting is undone first, so a quoted list is still a list.
    let literal = if layer == Layer::HostVar { unquoted(text) } else { without_comment(text.trim()) };
    let value = match literal {
        _ if jinja::is_templated(literal) => jinja::string(unquoted(literal), || written.clone()),
        "True" | "False" => Value::Bool(literal == "True"),
        "None" => Value::Null,
        _ if literal.starts_with(['[', '{', '(']) => collection(literal),
        _ if literal.contains('.') && literal.parse::<f64>().is_ok() => Value::unknown(literal, Shape::Number),
        _ => literal.parse().map_or_else(|_| Value::text(unquoted(literal)), Value::Int),
    };
    let key_span = source.span(range.start..range.start + key.trim_end().len());
    Ok(reader.define(Definition::new(key.trim(), layer, value, key_span, Some(written))))
}

/// Python drops a comment after a literal. Any other value is the whole rest of the line.
fn without_comment(text: &str) -> &str {
    let is_literal = |start: &&str| {
        let is_closed = |[open, close]: [char; 2]| start.len() > 1 && start.starts_with(open) && start.ends_with(close);
        ["True", "False", "None"].contains(start)
            || start.parse::<f64>().is_ok() && start.ends_with(|c: char| c.is_ascii_digit())
            || [['"'; 2], ['\''; 2], ['[', ']'], ['{', '}'], ['(', ')']].into_iter().any(is_closed)
                && !start.starts_with("{{")
    };
    text.match_indices('#').map(|(at, _)| text[..at].trim_end()).find(is_literal).unwrap_or(text)
}

/// Python's lists and maps are nearly YAML's.
fn collection(literal: &str) -> Value {
    let source = Source::new("", literal);
    match yaml::parse_one(&source, Dialect::Ansible) {
        Ok(Some(document)) if document.root.as_scalar().is_none() => {
            Reader { source: &source, definitions: &mut Vec::new() }.value(&document.root)
        }
        _ => Value::unknown(literal, Shape::Any),
    }
}
