//! Splits a Go template into its actions and their words, which is enough to see what it calls and with what.

use std::ops::Range;

#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) enum Word<'a> {
    /// A function, a keyword, a variable, a chain of fields or a number.
    Bare(&'a str),
    /// A string, with its quotes.
    Quoted(&'a str),
    Open,
    Close,
    Pipe,
}

impl Word<'_> {
    pub(crate) fn literal(&self) -> Option<String> {
        let Self::Quoted(text) = self else { return None };
        match text.strip_prefix('`') {
            Some(raw) => raw.strip_suffix('`').map(str::to_owned),
            None => serde_json::from_str(text).ok(),
        }
    }
}

pub(crate) struct Action<'a> {
    /// With the white space that `{{-` and `-}}` remove.
    pub(crate) range: Range<usize>,
    /// None for a comment.
    pub(crate) words: Vec<Word<'a>>,
}

pub(crate) fn actions(text: &str) -> impl Iterator<Item = Action<'_>> {
    let mut done = 0;
    std::iter::from_fn(move || {
        let open = done + text[done..].find("{{")?;
        let inside = &text[open + "{{".len()..];
        let trimmed = inside.strip_prefix('-').filter(|rest| rest.starts_with(char::is_whitespace));
        let start = if trimmed.is_some() { done + text[done..open].trim_end().len() } else { open };
        let (words, rest) = words(trimmed.unwrap_or(inside));
        done = text.len() - rest.len();
        Some(Action { range: start..done, words })
    })
}

/// The words up to the end of the action, and the text after it.
fn words(mut rest: &str) -> (Vec<Word<'_>>, &str) {
    let mut words = Vec::new();
    if let Some(comment) = rest.trim_start().strip_prefix("/*") {
        rest = comment.split_once("*/").map_or("", |(_, after)| after);
    }
    loop {
        rest = rest.trim_start();
        let (word, length) = match rest.as_bytes() {
            [] => return (words, rest),
            [b'}', b'}', ..] => return (words, &rest[2..]),
            [b'-', b'}', b'}', ..] => return (words, rest[3..].trim_start()),
            [b'(', ..] => (Word::Open, 1),
            [b')', ..] => (Word::Close, 1),
            [b'|', ..] => (Word::Pipe, 1),
            [quote @ (b'"' | b'`' | b'\''), ..] => {
                let length = quoted_length(rest, *quote);
                (Word::Quoted(&rest[..length]), length)
            }
            _ => {
                let is_end = |c: char| c.is_whitespace() || "()|}\"`=,".contains(c);
                let length = rest.char_indices().skip(1).find(|(_, c)| is_end(*c)).map_or(rest.len(), |(at, _)| at);
                let length = if rest.starts_with(['=', ',']) { 1 } else { length };
                (Word::Bare(&rest[..length]), length)
            }
        };
        words.push(word);
        rest = &rest[length..];
    }
}

fn quoted_length(text: &str, quote: u8) -> usize {
    let mut is_escaped = false;
    let closes = |byte: u8| {
        let closes = byte == quote && !is_escaped;
        is_escaped = byte == b'\\' && !is_escaped && quote != b'`';
        closes
    };
    text.bytes().skip(1).position(closes).map_or(text.len(), |at| at + 2)
}

/// The arguments that follow a function's name, each as its words.
pub(crate) fn arguments<'a, 'b>(mut words: &'b [Word<'a>]) -> Vec<&'b [Word<'a>]> {
    let mut arguments = Vec::new();
    while !matches!(words.first(), None | Some(Word::Close | Word::Pipe)) {
        let mut depth = 0;
        let end = words.iter().position(|word| {
            depth += i32::from(*word == Word::Open) - i32::from(*word == Word::Close);
            depth == 0
        });
        let (argument, rest) = words.split_at(end.map_or(words.len(), |at| at + 1));
        arguments.push(argument);
        words = rest;
    }
    arguments
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    #[test]
    fn comments_and_strings_hide_what_they_hold() {
        let text = "a {{- /* }} lookup */ -}} b{{ f \"}}\\\"\" (g `x`) | h }}";
        let found: Vec<_> = actions(text).collect();
        assert_eq!((&text[found[0].range.clone()], found[0].words.len()), (" {{- /* }} lookup */ -}} ", 0));
        let arguments = arguments(&found[1].words[1..]);
        assert_eq!((arguments.len(), arguments[0][0].literal().as_deref()), (2, Some("}}\"")));
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..ProptestConfig::default() })]

        #[test]
        fn actions_of_any_text_follow_each_other(text in "[-{}/*\"`'\\\\()| aé=]{0,40}") {
            let mut done = 0;
            for action in actions(&text) {
                prop_assert!(done <= action.range.start && text.get(action.range.clone()).is_some());
                done = action.range.end;
            }
        }
    }
}
