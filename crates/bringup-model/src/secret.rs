//! Finds secret values in text.

pub const MASK: &str = "***";
/// It takes the place of a value that can't be had. It is a valid name, and valid base64.
pub const STAND_IN: &str = "standin0";
/// A shorter secret, such as `3` or `on`, is a part of many texts by chance, and masking it there would give it away.
const SHORTEST: usize = 4;

fn is_common(secret: &str) -> bool {
    secret.len() < SHORTEST || secret == "true" || secret == "false"
}

fn in_quotes(secret: &str) -> [String; 3] {
    ['`', '"', '\''].map(|quote| format!("{quote}{secret}{quote}"))
}

pub fn reveals(text: &str, secret: &str) -> bool {
    !secret.is_empty()
        && text.contains(secret)
        && (!is_common(secret) || text == secret || in_quotes(secret).iter().any(|it| text.contains(it)))
}

/// The longest secret must come first, so that masking one never leaves the rest of another.
pub fn mask(text: &str, secrets: &[String]) -> String {
    secrets.iter().fold(text.to_owned(), |text, secret| match reveals(&text, secret) {
        false => text,
        true if !is_common(secret) || text == *secret => text.replace(secret, MASK),
        true => in_quotes(secret).iter().zip(in_quotes(MASK)).fold(text, |text, (from, to)| text.replace(from, &to)),
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_short_secret_is_masked_only_as_a_whole_value() {
        let secrets = ["hunter2", "3"].map(str::to_owned);
        assert_eq!(mask("3 pods of v1.3 have `3` and xhunter2x", &secrets), "3 pods of v1.3 have `***` and x***x");
        assert_eq!(mask("3", &secrets), "***");
    }
}
