//! Input text, and places in it.

use std::fmt;
use std::io::{self, Read};
use std::ops::Range;
use std::sync::{Arc, OnceLock};

use crate::Fault;
use crate::rules::{input_too_large::INPUT_TOO_LARGE, invalid_yaml::INVALID_YAML};

const MAX_FILE_BYTES: usize = 64 << 20;

/// Stops one byte past the limit on a file's size, so that [`Source::decode`] can tell the excess.
pub fn read_capped(reader: impl Read) -> io::Result<Vec<u8>> {
    let mut bytes = Vec::new();
    reader.take(MAX_FILE_BYTES as u64 + 1).read_to_end(&mut bytes)?;
    Ok(bytes)
}

/// A named text: a file, standard input, or what a template rendered.
pub struct Source {
    pub name: String,
    pub text: String,
    /// Whether any part of it may be a secret, so that no excerpt is shown.
    is_confidential: bool,
    /// Found when a line's number is first asked for.
    line_ends: OnceLock<Vec<usize>>,
    /// The end of each YAML document, and whether it is or holds a Secret.
    documents: OnceLock<Vec<(usize, bool)>>,
}

impl Source {
    pub fn new(name: impl Into<String>, text: impl Into<String>) -> Arc<Self> {
        Arc::new(Self {
            name: name.into(),
            text: text.into(),
            is_confidential: false,
            line_ends: OnceLock::new(),
            documents: OnceLock::new(),
        })
    }

    pub fn confidential(name: impl Into<String>, text: impl Into<String>) -> Arc<Self> {
        Arc::new(Self {
            name: name.into(),
            text: text.into(),
            is_confidential: true,
            line_ends: OnceLock::new(),
            documents: OnceLock::new(),
        })
    }

    pub fn whole(self: &Arc<Self>) -> Span {
        self.span(0..self.text.len())
    }

    /// Reads UTF-8, or UTF-16 that has a byte-order mark, with any line ending.
    pub fn decode(name: impl Into<String>, bytes: &[u8]) -> Result<Arc<Self>, Fault> {
        let name = name.into();
        if bytes.len() > MAX_FILE_BYTES {
            let message = format!("`{name}` is larger than the limit of {} MiB", MAX_FILE_BYTES >> 20);
            return Err(INPUT_TOO_LARGE.error(message).help("split it into several files").into());
        }
        let (text, _, malformed) = encoding_rs::UTF_8.decode(bytes);
        let source = Self::new(
            name,
            if text.contains('\r') { text.replace("\r\n", "\n").replace('\r', "\n") } else { text.into_owned() },
        );
        if malformed {
            let start = source.text.find(char::REPLACEMENT_CHARACTER).unwrap_or_default();
            let finding = INVALID_YAML.error(format!("`{}` is not UTF-8 text", source.name));
            return Err(finding.label(source.span(start..start), "").help("save the file as UTF-8").into());
        }
        Ok(source)
    }

    pub fn span(self: &Arc<Self>, range: Range<usize>) -> Span {
        let end = self.text.floor_char_boundary(range.end);
        Span { source: Arc::clone(self), range: self.text.floor_char_boundary(range.start).min(end)..end }
    }
}

impl fmt::Debug for Source {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.name)
    }
}

#[derive(Clone, Debug)]
pub struct Span {
    pub source: Arc<Source>,
    pub range: Range<usize>,
}

impl Span {
    pub fn text(&self) -> &str {
        &self.source.text[self.range.clone()]
    }

    /// Counted from 1.
    pub fn line(&self) -> usize {
        let ends =
            self.source.line_ends.get_or_init(|| self.source.text.match_indices('\n').map(|(at, _)| at).collect());
        ends.partition_point(|end| *end < self.range.start) + 1
    }

    /// Counted from 1, in characters.
    pub fn column(&self) -> usize {
        self.source.text[self.first_line().start..self.range.start].chars().count() + 1
    }

    /// The whole line on which the span starts, without its line break.
    pub fn first_line(&self) -> Range<usize> {
        let (before, after) = self.source.text.split_at(self.range.start);
        before.rfind('\n').map_or(0, |at| at + 1)..self.range.start + after.find('\n').unwrap_or(after.len())
    }

    /// Whether the text here must not be shown, since its YAML document is or holds a Secret.
    ///
    /// This reads the text and not the objects, so that it also holds for a document that doesn't parse.
    pub fn is_confidential(&self) -> bool {
        let documents = self.source.documents.get_or_init(|| {
            let text = &self.source.text;
            let ends = text.match_indices("\n---").map(|(at, _)| at).chain([text.len()]);
            ends.scan(0, |start, end| Some((end, has_secret(&text[std::mem::replace(start, end)..end])))).collect()
        });
        let position = documents.partition_point(|(end, _)| *end < self.range.start);
        self.source.is_confidential || documents.get(position).is_some_and(|(_, has_secret)| *has_secret)
    }

    /// A character that looks like a space or like nothing and is neither to YAML, on this line or the one before. With its name.
    pub fn invisible_character(&self) -> Option<(Self, &'static str)> {
        const NAMES: [(char, &str); 5] = [
            ('\u{a0}', "a no-break space (U+00A0)"),
            ('\u{202f}', "a narrow no-break space (U+202F)"),
            ('\u{200b}', "a zero-width space (U+200B)"),
            ('\u{3000}', "an ideographic space (U+3000)"),
            ('\u{feff}', "a byte-order mark (U+FEFF)"),
        ];
        let line = self.first_line();
        let before = self.source.span(line.start.saturating_sub(1)..line.start).first_line();
        [line, before].into_iter().find_map(|line| {
            let code = self.source.text[line.clone()].split(['#', '"']).next()?;
            code.char_indices().find_map(|(at, found)| {
                let (_, name) = NAMES.into_iter().find(|(it, _)| *it == found)?;
                Some((self.source.span(line.start + at..line.start + at + found.len_utf8()), name))
            })
        })
    }
}

fn has_secret(document: &str) -> bool {
    let is_padding = |c: char| c.is_whitespace() || "\"':".contains(c);
    document.match_indices("kind").any(|(at, word)| {
        let value = document[at + word.len()..].trim_start_matches(is_padding);
        value.strip_prefix("Secret").is_some_and(|rest| !rest.starts_with(char::is_alphabetic))
    })
}

impl fmt::Display for Span {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}:{}", self.source.name, self.line())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn files_as_windows_saves_them_read_as_clean_ones() {
        let utf16: Vec<u8> = "\u{feff}a: é\r\n".encode_utf16().flat_map(u16::to_le_bytes).collect();
        for bytes in [&utf16, "\u{feff}a: é\r\n".as_bytes(), "a: é\r".as_bytes()] {
            assert_eq!(Source::decode("a.yaml", bytes).unwrap().text, "a: é\n");
        }
    }

    #[test]
    fn another_encoding_is_refused_at_its_line() {
        let fault = Source::decode("a.yaml", b"a: 1\nb: caf\xe9\n").unwrap_err();
        assert_eq!(fault.labels[0].span.to_string(), "a.yaml:2");
    }

    #[test]
    fn only_the_documents_of_secrets_are_confidential() {
        let source = Source::new("a", "kind: SecretStore\nx: 1\n---\ndata: [hunter2\nkind: 'Secret'\n---\ny: 2\n");
        let at = |word| source.span(source.text.find(word).unwrap()..source.text.len()).is_confidential();
        assert_eq!([at("x:"), at("hunter2"), at("y:")], [false, true, false]);
    }
}
