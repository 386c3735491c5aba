use std::collections::BTreeSet;

use bringup_model::{Finding, Span, quoted_list};

bringup_model::rule! {
    /// SOPS has no key for an encrypted file.
    ///
    /// ## Why it matters
    /// The stack can't be rendered without the file's values. `lock`, `vendor` and commands with `--for flux` or
    /// `--for argocd` continue with placeholders, and report only a note.
    ///
    /// ## What to do
    /// Give `sops` a key in any of its own ways, such as `SOPS_AGE_KEY_FILE` or a login to the key service. An encrypted
    /// variable that `--set` overrides needs no key.
    pub(crate) MISSING_DECRYPTION_KEY = "missing-decryption-key"
}

pub(crate) fn report(place: Span, complaint: &str) -> Finding {
    let tried =
        complaint.lines().filter(|line| line.starts_with("  ")).filter_map(|it| it.trim().strip_suffix(": FAILED"));
    let (message, tried) = (format!("SOPS has no key for `{}`", place.source.name), tried.collect::<Vec<_>>());
    let mut finding = MISSING_DECRYPTION_KEY.error(message).label(place, "");
    finding.notes.extend((!tried.is_empty()).then(|| format!("it is encrypted for {}", quoted_list(tried))));
    finding.help("set `SOPS_AGE_KEY_FILE` or log in to the key service. `sops decrypt` on the file says what it tried")
}

/// Leaves one finding for all the files, which mostly lack the same key.
pub(crate) fn merge(mut findings: Vec<Finding>) -> Vec<Finding> {
    let is_own = |finding: &Finding| finding.rule.name == MISSING_DECRYPTION_KEY.name;
    let Some(position) = findings.iter().position(is_own) else { return findings };
    let file = |finding: &Finding| finding.labels.first().map(|label| label.span.source.name.clone());
    let mut others: BTreeSet<_> =
        findings.extract_if(position + 1.., |it| is_own(it)).filter_map(|it| file(&it)).collect();
    let first = &mut findings[position];
    others.retain(|name| Some(name) != file(first).as_ref());
    first.notes.extend((!others.is_empty()).then(|| format!("this also applies to {}", quoted_list(others))));
    findings
}
