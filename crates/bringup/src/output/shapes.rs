//! Findings and events as programs read them. These shapes are a promise: fields are only ever added.

use std::time::Duration;

use bringup_model::rules::order_not_checked::is_not_followed;
use bringup_model::{Finding, Label, Severity};
use bringup_run::{Event, Interval, Status, Summary};
use serde_json::{Value, json};

pub(super) fn seconds(duration: Duration) -> Value {
    json!((duration.as_secs_f64() * 1000.0).round() / 1000.0)
}

pub(super) fn finding(finding: &Finding) -> Value {
    let location = |Label { span, text }: &Label| json!({"file": span.source.name, "line": span.line(), "column": span.column(), "label": text});
    json!({
        "name": finding.rule.name,
        "severity": finding.severity,
        "message": finding.message,
        "component": finding.component,
        "object": finding.object,
        "environments": finding.environments,
        "locations": finding.labels.iter().map(location).collect::<Value>(),
        "notes": finding.notes,
        "help": finding.help,
        "manifest": finding.manifest,
    })
}

pub(super) fn findings(findings: &[Finding]) -> Value {
    let count = |severity| findings.iter().filter(|finding| finding.severity == severity).count();
    json!({"findings": findings.iter().map(finding).collect::<Value>(), "summary": {
        "errors": count(Severity::Error),
        "warnings": count(Severity::Warning),
        "remedies": count(Severity::Remedy),
        "notes": count(Severity::Note),
        "notFollowed": findings.iter().filter(|finding| is_not_followed(finding)).count(),
    }})
}

/// An event's name and its other fields.
pub(crate) fn event(event: &Event) -> (&'static str, Value) {
    match event {
        Event::Locked { holder } => ("locked", json!({"holder": holder})),
        Event::Applied { component, object, outcome } => {
            ("applied", json!({"component": component, "object": object, "outcome": outcome}))
        }
        Event::Ready { component, object } => ("ready", json!({"component": component, "object": object})),
        Event::Component { component, status, done, total } => {
            let (word, waits_for) = match status {
                Status::Working => ("working", Value::Null),
                Status::Waiting { subject, reason } => ("waiting", json!({"subject": subject, "reason": reason})),
                Status::Ready => ("ready", Value::Null),
                Status::Failed => ("failed", Value::Null),
                Status::HeldBack => ("held-back", Value::Null),
            };
            (
                "component",
                json!({"component": component, "status": word, "waitsFor": waits_for, "done": done, "total": total}),
            )
        }
        Event::Uninstalled { component, release } => {
            ("uninstalled", json!({"component": component, "release": release}))
        }
        Event::Finding(found) => ("finding", finding(found)),
    }
}

pub(crate) fn report(summary: &Summary, exit_code: u8) -> Value {
    let span = |span: &Interval| json!({"component": span.component, "subject": span.subject, "started": seconds(span.started), "ended": seconds(span.ended)});
    json!({
        "exitCode": exit_code,
        "revision": summary.revision,
        "outcomes": summary.outcomes,
        "heldBack": summary.held_back,
        "criticalPath": summary.critical_path.iter().map(span).collect::<Value>(),
    })
}
