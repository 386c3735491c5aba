//! Findings as the workflow commands that GitHub Actions turns into annotations.

use bringup_model::{Finding, Severity};

use super::mask::Mask;
use super::sarif::full_text;

/// One line. Text is masked before it is escaped, and escaped so that it can't start a command of its own.
pub(super) fn annotation(finding: &Finding, mask: &Mask) -> String {
    let data = |text: &str| mask.clean(text).replace('%', "%25").replace('\n', "%0A");
    let level = match finding.severity {
        Severity::Error => "error",
        Severity::Warning => "warning",
        Severity::Remedy | Severity::Note => "notice",
    };
    let place = finding.labels.first().map(|label| {
        let name = &label.span.source.name;
        let file = data(name.strip_prefix("./").unwrap_or(name)).replace(':', "%3A").replace(',', "%2C");
        format!(",file={file},line={},col={}", label.span.line(), label.span.column())
    });
    format!("::{level} title={}{}::{}\n", finding.rule.name, place.unwrap_or_default(), data(&full_text(finding)))
}
