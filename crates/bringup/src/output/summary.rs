//! The last lines of a command.

use std::time::Duration;

use bringup_model::rules::order_not_checked::is_not_followed;
use bringup_model::{Finding, Severity, count};
use bringup_run::{Outcome, Summary};

use crate::failure::Exit;

const HELD_BACK_SHOWN: usize = 3;
/// Steps of the critical path that took less than this share of the run are left out.
const NEGLIGIBLE: f64 = 0.02;

pub(super) fn of_findings(findings: &[Finding]) -> String {
    let of = |severity| findings.iter().filter(|finding| finding.severity == severity).count();
    let remedies = of(Severity::Remedy);
    let mended = if remedies == 0 { String::new() } else { format!(", {remedies} fixed by bringup") };
    let gaps = findings.iter().filter(|finding| is_not_followed(finding)).count();
    let gaps = if gaps == 0 { String::new() } else { format!(" ({gaps} not followed)") };
    format!("{}, {}{gaps}{mended}", count(of(Severity::Error), "error"), count(of(Severity::Warning), "warning"))
}

pub(super) fn of_deletion(summary: &Summary, elapsed: Duration, exit: Option<Exit>) -> Vec<String> {
    let deleted = count(summary.outcomes.get(&Outcome::Deleted).copied().unwrap_or_default(), "object");
    let seconds = elapsed.as_secs_f64();
    vec![match exit {
        None => format!("Deleted {deleted} in {seconds:.1} s"),
        Some(_) => format!("Stopped after {seconds:.1} s, with {deleted} deleted. Run it again to carry on"),
    }]
}

pub(super) fn of_install(summary: &Summary, elapsed: Duration, exit: Option<Exit>) -> Vec<String> {
    let mut lines = Vec::new();
    if !summary.held_back.is_empty() {
        lines.push("Held back:".to_owned());
    }
    for (component, steps) in &summary.held_back {
        let (shown, hidden) = steps.split_at(steps.len().min(HELD_BACK_SHOWN));
        let more = if hidden.is_empty() { String::new() } else { format!(" and {} more", hidden.len()) };
        lines.push(format!("  {component}: {}{more}", shown.join(", ")));
    }
    lines.push(outcome(summary, elapsed, exit));
    let shares = summary.critical_path.iter().map(|span| (span.ended.saturating_sub(span.started), &span.subject));
    let mut shown = shares.filter(|(share, _)| *share >= summary.elapsed.mul_f64(NEGLIGIBLE)).peekable();
    if exit.is_none() && summary.elapsed >= Duration::from_secs(1) && shown.peek().is_some() {
        lines.push(
            "Critical path (the slowest chain of steps, without the checks and the time spent in the queue):"
                .to_owned(),
        );
        lines.extend(shown.map(|(share, subject)| format!("  {:5.1} s  {subject}", share.as_secs_f64())));
    }
    lines
}

pub(super) fn of_rollback(summary: &Summary, elapsed: Duration, exit: Option<Exit>) -> Vec<String> {
    let mut lines = of_install(&Summary { critical_path: Vec::new(), ..summary.clone() }, elapsed, exit);
    if summary.is_complete {
        let is_idle = summary.outcomes.keys().all(|outcome| *outcome == Outcome::Unchanged);
        lines.push(String::from(if is_idle {
            "The cluster was at that revision already. Use `--to` to choose another"
        } else {
            "Rolled back. Revert the stack's files too, or the next apply will make the same change again"
        }));
    }
    lines
}

pub(super) fn outcome(summary: &Summary, elapsed: Duration, exit: Option<Exit>) -> String {
    let outcomes: Vec<_> =
        summary.outcomes.iter().map(|(outcome, number)| format!("{number} {}", outcome.word())).collect();
    let outcomes = if outcomes.is_empty() { "nothing was applied".to_owned() } else { outcomes.join(", ") };
    let outcomes = outcomes + &summary.revision.map(|number| format!(" (revision {number})")).unwrap_or_default();
    let seconds = elapsed.as_secs_f64();
    match exit {
        None => format!("Ready in {seconds:.1} s: {outcomes}"),
        Some(Exit::Interrupted) => format!("Interrupted after {seconds:.1} s: {outcomes}. Run it again to carry on"),
        Some(_) => format!("Failed after {seconds:.1} s: {outcomes}"),
    }
}
