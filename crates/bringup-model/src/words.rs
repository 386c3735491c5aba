//! Small pieces of the wording of messages.

use std::fmt::Display;

/// The candidate that `word` is most likely a slip for.
pub fn closest<'a>(word: &str, candidates: impl IntoIterator<Item = &'a str>) -> Option<&'a str> {
    let word = word.to_lowercase();
    let tolerance = (word.chars().count() / 3).max(1);
    let distances = candidates.into_iter().map(|other| (strsim::osa_distance(&word, &other.to_lowercase()), other));
    distances.filter(|(distance, _)| *distance <= tolerance).min().map(|(_, other)| other)
}

pub fn did_you_mean<'a>(word: &str, candidates: impl IntoIterator<Item = &'a str>) -> Option<String> {
    closest(word, candidates).map(|other| format!("did you mean `{other}`?"))
}

/// "1 pod", "2 pods".
pub fn count(number: usize, noun: &str) -> String {
    format!("{number} {noun}{}", if number == 1 { "" } else { "s" })
}

/// A measurement, to three significant digits or in whole numbers.
pub fn figure(number: f64) -> String {
    let decimals = [100.0, 10.0, 1.0, 0.1].iter().take_while(|limit| number < **limit).count();
    format!("{number:.decimals$}")
}

/// "`a`, `b` and `c`", cut short after eight.
pub fn quoted_list(items: impl IntoIterator<Item = impl Display>) -> String {
    const SHOWN: usize = 8;
    let mut words: Vec<String> = items.into_iter().map(|item| format!("`{item}`")).collect();
    if words.len() > SHOWN + 1 {
        let hidden = words.split_off(SHOWN).len();
        words.push(format!("{hidden} more"));
    }
    match words.split_last() {
        Some((last, others)) if !others.is_empty() => format!("{} and {last}", others.join(", ")),
        _ => words.concat(),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_near_words_are_suggested() {
        assert_eq!(closest("nmaespace", ["name", "namespace"]), Some("namespace"));
        assert_eq!(closest("colour", ["name", "namespace"]), None);
    }

    #[test]
    fn lists_read_as_prose() {
        assert_eq!(quoted_list(["a"]), "`a`");
        assert_eq!(quoted_list(["a", "b", "c"]), "`a`, `b` and `c`");
        assert!(quoted_list(0..20).ends_with("`7` and 12 more"));
    }
}
