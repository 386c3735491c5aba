//! A comment for a pull request. All text from a file or a cluster stands in code blocks, where it means nothing.

use bringup_model::{Finding, Severity, count};

use super::mask::Mask;
use super::text;

/// GitHub takes 65,536 characters. The rest is for what a pipeline puts around them.
const MAX_CHARACTERS: usize = 64_000;
const LONGEST_LINE: usize = 400;

pub(super) struct Section {
    /// Never a user's text.
    pub(super) title: &'static str,
    pub(super) lines: Vec<String>,
    pub(super) is_folded: bool,
}

impl Section {
    pub(super) fn new(title: &'static str, lines: impl IntoIterator<Item = String>) -> Self {
        Self { title, lines: lines.into_iter().collect(), is_folded: false }
    }

    fn render(&self, most: usize, mask: &Mask) -> String {
        let lines: Vec<String> =
            self.lines.iter().flat_map(|it| mask.clean(it).lines().map(cut).collect::<Vec<_>>()).collect();
        let more = (lines.len() > most).then(|| format!("and {}", count(lines.len() - most, "more line")));
        let body = lines.into_iter().take(most).chain(more).collect::<Vec<_>>().join("\n");
        let fence = "`".repeat(body.split(|c| c != '`').map(str::len).max().unwrap_or_default().max(2) + 1);
        match (self.title, self.is_folded) {
            _ if body.is_empty() => String::new(),
            (title, true) => {
                format!("\n<details><summary>{title}</summary>\n\n{fence}text\n{body}\n{fence}\n\n</details>\n")
            }
            (title, false) => format!("\n**{title}**\n\n{fence}text\n{body}\n{fence}\n"),
        }
    }
}

fn cut(line: &str) -> String {
    line.chars().take(LONGEST_LINE).chain(line.chars().nth(LONGEST_LINE).map(|_| '…')).collect()
}

pub(super) fn findings(findings: &[Finding], mask: &Mask) -> Section {
    let render = |finding: &Finding| match finding.severity {
        Severity::Error | Severity::Warning => text::render(finding, mask),
        Severity::Remedy | Severity::Note => text::render_title(finding, mask),
    };
    let lines = findings.iter().map(|finding| anstream::adapter::strip_str(&render(finding)).to_string());
    Section { is_folded: findings.iter().all(|it| it.severity > Severity::Warning), ..Section::new("Findings", lines) }
}

/// The longest sections lose their ends until it fits. `heading` is never a user's text.
pub(super) fn comment(heading: &str, sections: &[Section], mask: &Mask) -> String {
    let with = |most| {
        format!("### bringup: {heading}\n") + &sections.iter().map(|it| it.render(most, mask)).collect::<String>()
    };
    let limits = std::iter::successors(Some(MAX_CHARACTERS / 8), |most| (*most > 1).then_some(most * 3 / 4));
    limits.map(with).find(|text| text.chars().count() <= MAX_CHARACTERS).unwrap_or_else(|| with(0))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_comment_fits_and_no_text_ends_its_block() {
        let lines =
            (0..50_000).map(|number| format!("{number}\n````\n</details> @everyone {}", "é".repeat(number % 900)));
        let sections = [Section::new("Short", ["all of it".to_owned()]), Section::new("Long", lines)];
        let text = comment("a plan", &sections, &Mask::default());
        assert!((MAX_CHARACTERS / 2..=MAX_CHARACTERS).contains(&text.chars().count()));
        assert!(text.contains("all of it") && text.contains("`````text\n0\n") && text.ends_with("more lines\n`````\n"));
    }
}
