//! Builds trees from the parser's events. This is the only module that knows the parser crate.

use std::collections::HashMap;
use std::ops::Range;
use std::sync::Arc;

use base64::prelude::{BASE64_STANDARD, Engine};
use granit_parser::{ErrorKind, Event, Options, Parser, ScalarStyle, StrInput, Tag};
use serde_json::Value;

use super::{Content, Dialect, Entry, Node};
use crate::rules::{input_too_large::INPUT_TOO_LARGE, invalid_yaml::INVALID_YAML};
use crate::{Fault, Rule, Source, Span};

/// Each takes another pass over the text.
const MAX_UNSPACED_COMMENTS: usize = 20;
const MAX_DEPTH: usize = 120;
/// In one document.
pub(crate) const MAX_VALUES: usize = 4_000_000;
/// Each is a finding, and so many tell enough.
const MAX_OVERRIDDEN: usize = 50;
const MAX_ALIAS_BYTES: usize = 16 << 20;
/// What a node counts for, beside its text, toward [`MAX_ALIAS_BYTES`].
const NODE_BYTES: usize = 32;
/// From this many entries on, a map's keys are indexed instead of searched.
const INDEXED_FROM: usize = 32;

#[derive(Debug)]
pub struct Document {
    pub root: Node,
    pub text: Span,
    pub overridden: Vec<OverriddenKey>,
}

/// A key that one map gives two different values.
#[derive(Debug)]
pub struct OverriddenKey {
    pub name: String,
    pub first: Range<usize>,
    pub last: Range<usize>,
}

/// The documents of a file, without the empty ones. An error is the last item.
pub fn documents(source: &Arc<Source>, dialect: Dialect) -> impl Iterator<Item = Result<Document, Fault>> {
    let mut quick = all_of(Reader::new(source, &source.text, 0, dialect)).enumerate();
    let mut rest = Vec::new().into_iter();
    std::iter::from_fn(move || match quick.next() {
        Some((done, Err(fault))) => {
            let Some(text) = with_spaced_comments(&source.text) else { return Some(Err(fault)) };
            rest = all_of(Reader::new(source, &text, 0, dialect)).skip(done).collect::<Vec<_>>().into_iter();
            rest.next()
        }
        Some((_, document)) => Some(document),
        None => rest.next(),
    })
}

fn all_of(reader: Reader<'_>) -> impl Iterator<Item = Result<Document, Fault>> {
    let mut reader = Some(reader);
    std::iter::from_fn(move || {
        let next = reader.as_mut()?.document().transpose();
        reader.take_if(|_| !matches!(next, Some(Ok(_))));
        next
    })
}

/// libyaml takes `"a"# b` for a value and a comment, and a chart's `{{-` often makes that. Each such comment becomes
/// spaces, so that all positions stay. `None` if there is none.
fn with_spaced_comments(text: &str) -> Option<String> {
    let mut spaced = None::<String>;
    for _ in 0..MAX_UNSPACED_COMMENTS {
        let current = spaced.as_deref().unwrap_or(text);
        let error = Parser::new_from_str(current).find_map(Result::err);
        let at =
            error.filter(|it| *it.kind() == ErrorKind::CommentNotSeparated).and_then(|it| it.marker().byte_offset());
        let Some(at) = at.filter(|at| current[*at..].starts_with('#')) else { break };
        let length = current[at..].find('\n').unwrap_or(current.len() - at);
        spaced.get_or_insert_with(|| text.to_owned()).replace_range(at..at + length, &" ".repeat(length));
    }
    spaced
}

/// The document of a file that may have only one. An empty file gives `None`.
pub fn parse_one(source: &Arc<Source>, dialect: Dialect) -> Result<Option<Document>, Fault> {
    let mut all = documents(source, dialect);
    let first = all.next().transpose()?;
    match all.next().transpose()? {
        None => Ok(first),
        Some(second) => {
            let finding = INVALID_YAML.error(format!("`{}` must hold one YAML document", source.name));
            Err(finding.label(source.span(second.root.range), "a second one starts here").into())
        }
    }
}

/// A document or a nested node, parsed again. Its ranges count from the start of the whole source.
pub fn parse_span(span: &Span, dialect: Dialect) -> Option<Node> {
    // A nested block map starts after its indentation, which the lines below it still have.
    let indentation = span.column() - 1;
    let text = " ".repeat(indentation) + span.text();
    let parse =
        |text: &str| Reader::new(&span.source, text, span.range.start - indentation, dialect).document().ok()?;
    Some(parse(&text).or_else(|| parse(&with_spaced_comments(&text)?))?.root)
}

struct Anchored {
    node: Node,
    bytes: usize,
    depth: usize,
}

struct Reader<'a> {
    source: &'a Arc<Source>,
    parser: Parser<'a, StrInput<'a>>,
    offset: usize,
    dialect: Dialect,
    anchors: HashMap<usize, Anchored>,
    alias_bytes: usize,
    values: usize,
    overridden: Vec<OverriddenKey>,
}

impl<'a> Reader<'a> {
    fn new(source: &'a Arc<Source>, text: &'a str, offset: usize, dialect: Dialect) -> Self {
        let mut options = Options::default();
        options.set_emit_comments(false);
        // kubectl ends every line with a line feed before it parses.
        options.block_scalar_eof_without_line_feed = dialect == Dialect::Ansible;
        let parser = Parser::new_from_str_with_options(text, options);
        Self {
            source,
            parser,
            offset,
            dialect,
            anchors: HashMap::new(),
            alias_bytes: 0,
            values: 0,
            overridden: Vec::new(),
        }
    }

    fn fault(&self, rule: &'static Rule, message: impl Into<String>, range: Range<usize>) -> Fault {
        rule.error(message).label(self.source.span(range), "").into()
    }

    fn event(&mut self) -> Result<(Event<'a>, Range<usize>), Fault> {
        match self.parser.next_event() {
            Some(Ok((event, span))) => {
                let range = span.byte_range().unwrap_or_default();
                Ok((event, self.offset + range.start..self.offset + range.end))
            }
            Some(Err(error)) => {
                let at = self.offset + error.marker().byte_offset().unwrap_or_default();
                if let Some((span, name)) = self.source.span(at..at).invisible_character() {
                    let fault = self.fault(
                        &INVALID_YAML,
                        format!("this is {name}, which YAML doesn't treat as whitespace"),
                        span.range,
                    );
                    return Err(fault.note(error.info()).help("type the line again").into());
                }
                let mut fault = self.fault(&INVALID_YAML, error.info(), at..at);
                let line = &self.source.text[self.source.span(at..at).first_line()];
                fault.help = line
                    .trim_start()
                    .starts_with("{%")
                    .then(|| "only a file whose name ends in `.j2` is a template".to_owned());
                Err(fault)
            }
            None => Ok((Event::StreamEnd, self.offset..self.offset)),
        }
    }

    fn document(&mut self) -> Result<Option<Document>, Fault> {
        let mut start = self.offset;
        loop {
            match self.event()? {
                (Event::StreamEnd, _) => return Ok(None),
                (Event::StreamStart | Event::DocumentEnd, _) => {}
                (Event::DocumentStart(..), range) => start = range.start,
                (event, range) => {
                    self.values = 0;
                    let root = self.node(event, range, 0)?;
                    let end = self.event()?.1.start.max(root.range.end);
                    if !root.is_null() {
                        let overridden = std::mem::take(&mut self.overridden);
                        return Ok(Some(Document { root, text: self.source.span(start..end), overridden }));
                    }
                }
            }
        }
    }

    fn node(&mut self, event: Event<'a>, mut range: Range<usize>, depth: usize) -> Result<Node, Fault> {
        self.check_depth(depth, &range)?;
        self.values += 1;
        if self.values > MAX_VALUES {
            let message = format!("this document has more than the limit of {MAX_VALUES} keys and values");
            return Err(self.fault(&INPUT_TOO_LARGE, message, range));
        }
        let (content, anchor, tag) = match event {
            Event::Alias(anchor) => return self.alias(anchor, range, depth),
            Event::Scalar(text, style, anchor, tag) => {
                (Content::Scalar(self.scalar(&text, style, tag.as_deref(), &range)?), anchor, tag)
            }
            Event::SequenceStart(_, anchor, tag) => (self.list(&mut range, depth)?, anchor, tag),
            Event::MappingStart(_, anchor, tag) => (self.map(&mut range, depth)?, anchor, tag),
            _ => return Err(self.fault(&INVALID_YAML, "expected a value", range)),
        };
        let node = Node { content, range, tag: tag.filter(|tag| tag.is_custom()).map(|tag| tag.original().into()) };
        if anchor != 0 {
            let (bytes, depth) = measure(&node);
            self.spend(bytes, &node.range)?;
            self.anchors.insert(anchor, Anchored { node: node.clone(), bytes, depth });
        }
        Ok(node)
    }

    fn alias(&mut self, anchor: usize, range: Range<usize>, depth: usize) -> Result<Node, Fault> {
        let Some(anchored) = self.anchors.get(&anchor) else {
            return Err(self.fault(&INVALID_YAML, "this alias refers to a value that contains it", range));
        };
        let (node, bytes) = (anchored.node.clone(), anchored.bytes);
        self.check_depth(depth + anchored.depth, &range)?;
        self.spend(bytes, &range)?;
        Ok(Node { range, ..node })
    }

    fn check_depth(&self, depth: usize, range: &Range<usize>) -> Result<(), Fault> {
        if depth > MAX_DEPTH {
            let message = format!("values are nested deeper than the limit of {MAX_DEPTH} levels");
            return Err(self.fault(&INPUT_TOO_LARGE, message, range.clone()));
        }
        Ok(())
    }

    fn spend(&mut self, bytes: usize, range: &Range<usize>) -> Result<(), Fault> {
        self.alias_bytes += bytes;
        if self.alias_bytes > MAX_ALIAS_BYTES {
            let message = format!("aliases expand past the limit of {} MiB", MAX_ALIAS_BYTES >> 20);
            return Err(self.fault(&INPUT_TOO_LARGE, message, range.clone()));
        }
        Ok(())
    }

    fn scalar(&self, text: &str, style: ScalarStyle, tag: Option<&Tag>, range: &Range<usize>) -> Result<Value, Fault> {
        let Some(tag) = tag else {
            let resolved = (style == ScalarStyle::Plain).then(|| self.dialect.resolve(text)).flatten();
            return Ok(resolved.unwrap_or_else(|| text.into()));
        };
        let value = match tag.suffix_in_namespace("tag:yaml.org,2002:").as_deref() {
            Some("null") => self.dialect.resolve(text).filter(Value::is_null),
            Some("bool") => self.dialect.resolve(text).filter(Value::is_boolean),
            Some("int") => self.dialect.resolve(text).filter(|value| value.is_i64() || value.is_u64()),
            Some("float") => self.dialect.resolve(text).filter(Value::is_number),
            Some("binary") => {
                let bytes = BASE64_STANDARD.decode(text.replace(char::is_whitespace, "")).ok();
                bytes.map(|bytes| String::from_utf8_lossy(&bytes).into())
            }
            _ => Some(text.into()),
        };
        let message = || format!("this value doesn't fit its tag `{}`", tag.original());
        value.ok_or_else(|| self.fault(&INVALID_YAML, message(), range.clone()))
    }

    fn list(&mut self, range: &mut Range<usize>, depth: usize) -> Result<Content, Fault> {
        let mut items: Vec<Node> = Vec::new();
        loop {
            match self.event()? {
                (Event::SequenceEnd, end) => {
                    range.end = closing(&end, items.last().map_or(range.end, |item| item.range.end));
                    return Ok(Content::List(items));
                }
                (event, at) => items.push(self.node(event, at, depth + 1)?),
            }
        }
    }

    fn map(&mut self, range: &mut Range<usize>, depth: usize) -> Result<Content, Fault> {
        let mut map = MapBuilder::default();
        loop {
            let (event, key_range) = self.event()?;
            if matches!(event, Event::MappingEnd) {
                range.end = closing(&key_range, range.end);
                return Ok(Content::Map(map.entries));
            }
            let is_merge = matches!(&event, Event::Scalar(text, ScalarStyle::Plain, ..) if text == "<<");
            let key = match self.node(event, key_range.clone(), depth + 1)?.content {
                Content::Scalar(Value::String(key)) => key,
                Content::Scalar(other) => other.to_string(),
                _ => {
                    let fault = self.fault(&INVALID_YAML, "a key must be a string, not a map or a list", key_range);
                    return Err(fault
                        .help(
                            "put text that starts with `{{` in quotes. A stack file reads a variable as `${{ name }}`",
                        )
                        .into());
                }
            };
            let (event, at) = self.event()?;
            let value = self.node(event, at, depth + 1)?;
            range.end = value.range.end.max(key_range.end);
            if is_merge {
                self.merge(value, &mut map)?;
            } else {
                self.overridden.extend(map.set(Entry { key, key_range, value }));
                self.overridden.truncate(MAX_OVERRIDDEN);
            }
        }
    }

    /// In Go a merge overrides the keys written before it. In PyYAML a written key always wins.
    fn merge(&self, value: Node, map: &mut MapBuilder) -> Result<(), Fault> {
        let sources = if let Content::List(items) = value.content { items } else { vec![value] };
        for source in sources.into_iter().rev() {
            let Content::Map(entries) = source.content else {
                return Err(self.fault(&INVALID_YAML, "`<<` takes a map or a list of maps", source.range));
            };
            for entry in entries {
                map.merge(entry, self.dialect == Dialect::Kubernetes);
            }
        }
        Ok(())
    }
}

/// A flow collection ends at its bracket. A block one ends with its last value, before any comments that follow.
fn closing(end_event: &Range<usize>, last_value_end: usize) -> usize {
    if end_event.is_empty() { last_value_end } else { end_event.end }
}

fn measure(node: &Node) -> (usize, usize) {
    let entries = node.entries().iter().map(|entry| (entry.key.len(), &entry.value));
    let children = node.items().iter().map(|item| (0, item)).chain(entries);
    children.fold((NODE_BYTES + node.as_str().map_or(0, str::len), 0), |(bytes, depth), (key_bytes, child)| {
        let (child_bytes, child_depth) = measure(child);
        (bytes + key_bytes + child_bytes, depth.max(child_depth + 1))
    })
}

#[derive(Default)]
struct MapBuilder {
    entries: Vec<Entry>,
    is_merged: Vec<bool>,
    index: HashMap<String, usize>,
}

impl MapBuilder {
    fn position(&mut self, key: &str) -> Option<usize> {
        if self.entries.len() < INDEXED_FROM {
            return self.entries.iter().position(|entry| entry.key == key);
        }
        let unindexed = self.entries.iter().enumerate().skip(self.index.len());
        self.index.extend(unindexed.map(|(position, entry)| (entry.key.clone(), position)));
        self.index.get(key).copied()
    }

    fn set(&mut self, entry: Entry) -> Option<OverriddenKey> {
        let Some(position) = self.position(&entry.key) else {
            self.entries.push(entry);
            self.is_merged.push(false);
            return None;
        };
        let old = std::mem::replace(&mut self.entries[position], entry);
        let new = &self.entries[position];
        let is_lost = !std::mem::take(&mut self.is_merged[position]) && old.value.to_value() != new.value.to_value();
        is_lost.then(|| OverriddenKey { name: old.key, first: old.key_range, last: new.key_range.clone() })
    }

    fn merge(&mut self, entry: Entry, overrides_written: bool) {
        match self.position(&entry.key) {
            Some(position) if overrides_written || self.is_merged[position] => {
                self.entries[position] = entry;
                self.is_merged[position] = true;
            }
            Some(_) => {}
            None => {
                self.entries.push(entry);
                self.is_merged.push(true);
            }
        }
    }
}
