//! Keeps a Secret's values out of the server's messages, which quote what they refuse.

use base64::prelude::{BASE64_STANDARD, Engine};
use bringup_model::{Json, kinds};
use serde_json::Value;

use crate::Item;

/// A value up to this long is part of many words by chance, so it is masked only where it stands alone.
const SHORT: usize = 2;

impl Item {
    /// The text without any value of the item, if that is a Secret.
    pub fn masked(&self, text: &str) -> String {
        if !self.is(&kinds::SECRET) {
            return text.to_owned();
        }
        let values: Vec<_> = [&self.body, &self.payload()].into_iter().flat_map(spellings).collect();
        mask(text, &values)
    }
}

fn spellings(secret: &Value) -> Vec<String> {
    let both = |(_, value): (&String, &Value)| {
        let text = value.as_str().map_or_else(|| value.to_string(), str::to_owned);
        [String::from_utf8_lossy(&decoded(&text).unwrap_or_default()).trim().to_owned(), text]
    };
    secret.entries("data").chain(secret.entries("stringData")).flat_map(both).filter(|it| !it.is_empty()).collect()
}

/// All values are found before any is replaced, since one may be a part of another.
fn mask(text: &str, values: &[String]) -> String {
    let found = values.iter().flat_map(|value| text.match_indices(value.as_str()));
    let is_in_word = |start: usize, end: usize| {
        text[..start].ends_with(char::is_alphanumeric) || text[end..].starts_with(char::is_alphanumeric)
    };
    let mut spans: Vec<_> = found.map(|(start, value)| (start, start + value.len())).collect();
    spans.retain(|&(start, end)| end - start > SHORT || !is_in_word(start, end));
    spans.sort_unstable();
    let (mut masked, mut done) = (String::new(), 0);
    for (start, end) in spans {
        if start >= done {
            masked.extend([&text[done..start], "***"]);
        }
        done = done.max(end);
    }
    masked + &text[done..]
}

/// Go's decoder skips line breaks, and doesn't mind stray bits at the end.
pub fn decoded(text: &str) -> Option<Vec<u8>> {
    match BASE64_STANDARD.decode(text.replace(['\r', '\n'], "")) {
        Err(base64::DecodeError::InvalidLastSymbol(..)) => Some(Vec::new()),
        result => result.ok(),
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn a_value_that_holds_another_is_masked_whole() {
        let values = spellings(&json!({"stringData": {"user": "admin", "password": "admin-hunter2"}}));
        assert_eq!(mask("`admin-hunter2` is too weak for admin", &values), "`***` is too weak for ***");
    }

    #[test]
    fn a_short_value_is_masked_only_where_it_stands_alone() {
        let values = spellings(&json!({"data": {"tls": "b24="}}));
        assert_eq!(mask("`on` (b24=) is no option", &values), "`***` (***) is no option");
    }
}
