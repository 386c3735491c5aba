//! Findings as SARIF 2.1.0, for code scanning.

use std::collections::BTreeMap;

use bringup_model::{Finding, Label, Severity};
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use serde_json::{Value, json};

const IN_PATH: &AsciiSet = &NON_ALPHANUMERIC.remove(b'/').remove(b'-').remove(b'.').remove(b'_');

/// The message with all that follows it in a terminal, but for the excerpts.
pub(super) fn full_text(finding: &Finding) -> String {
    let notes = finding.notes.iter().map(|note| format!("note: {note}"));
    let help = finding.help.iter().map(|help| format!("help: {help}"));
    let manifest = finding.manifest.iter().map(|text| text.trim_end().to_owned());
    [super::text::headline(finding)].into_iter().chain(notes).chain(help).chain(manifest).collect::<Vec<_>>().join("\n")
}

fn location(Label { span, text }: &Label) -> Value {
    let name = &span.source.name;
    let path = utf8_percent_encode(name.strip_prefix("./").unwrap_or(name), IN_PATH);
    let uri = format!("{}{path}", if name.starts_with('/') { "file://" } else { "" });
    let region = json!({"startLine": span.line(), "startColumn": span.column()});
    let mut location = json!({"physicalLocation": {"artifactLocation": {"uri": uri}, "region": region}});
    if !text.is_empty() {
        location["message"] = json!({"text": text});
    }
    location
}

pub(super) fn log(findings: &[Finding]) -> Value {
    let rules: BTreeMap<_, _> = findings.iter().map(|finding| (finding.rule.name, finding.rule)).collect();
    let rules = rules.values().map(|rule| {
        json!({"id": rule.name, "shortDescription": {"text": rule.summary()}, "help": {"text": rule.docs(), "markdown": rule.docs()}})
    });
    let result = |finding: &Finding| {
        let level = match finding.severity {
            Severity::Error => "error",
            Severity::Warning => "warning",
            Severity::Remedy | Severity::Note => "note",
        };
        let related = finding.labels.iter().enumerate().skip(1).map(|(id, label)| {
            let mut related = location(label);
            related["id"] = id.into();
            related
        });
        json!({
            "ruleId": finding.rule.name,
            "level": level,
            "message": {"text": full_text(finding)},
            "locations": finding.labels.iter().take(1).map(location).collect::<Value>(),
            "relatedLocations": related.collect::<Value>(),
        })
    };
    let driver = json!({"name": "bringup", "version": env!("CARGO_PKG_VERSION"), "rules": rules.collect::<Value>()});
    json!({
        "$schema": "https://json.schemastore.org/sarif-2.1.0.json",
        "version": "2.1.0",
        "runs": [{"tool": {"driver": driver}, "columnKind": "unicodeCodePoints", "results": findings.iter().map(result).collect::<Value>()}],
    })
}
