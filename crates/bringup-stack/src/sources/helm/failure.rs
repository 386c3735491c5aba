//! Turns Helm's complaint about a chart into a finding at the template's line.

use bringup_model::{Finding, Span};

use super::chart::Chart;
use crate::rules::render_failed::RENDER_FAILED;

/// Helm 3 gives a chain of calls on one line and Helm 4 on several. Both name each step as `path:line` or
/// `path:line:column`, and end with the cause.
pub(super) fn explain(complaint: &str, chart: &Chart) -> Finding {
    let words = complaint.split(|c: char| c.is_whitespace() || "()\"".contains(c));
    let steps: Vec<(&str, Span)> = words.filter_map(|word| Some((word, place(word, chart)?))).collect();
    let cause = steps.last().and_then(|(word, _)| complaint.rsplit_once(word)).map_or(complaint, |(_, after)| after);
    let cause = cause.trim_start_matches([')', ':']).trim();
    let cause = match cause.strip_prefix("executing ").and_then(|rest| rest.split_once(" at <")?.1.split_once(">:")) {
        Some((expression, cause)) => format!("{} (at `{expression}`)", cause.trim()),
        None => cause.to_owned(),
    };
    let mut lines = cause.lines().map(str::trim).filter(|line| !line.is_empty());
    let first = lines.next().unwrap_or_default().trim_end_matches(':');
    let mut finding = RENDER_FAILED.error(format!("the chart `{}` does not render: {first}", chart.name()));
    finding.notes = lines.map(str::to_owned).collect();
    let mut places = steps.into_iter().map(|(_, span)| span);
    let (innermost, outermost) = (places.next_back(), places.next());
    finding
        .label(innermost, "")
        .label(outermost, "called from here")
        .help("correct the component's `values`, or the template")
}

fn place(word: &str, chart: &Chart) -> Option<Span> {
    let mut parts = word.split(':');
    let (chart, path) = chart.find(parts.next()?)?;
    let line = parts.next()?.parse::<usize>().ok()?.checked_sub(1)?;
    let source = chart.source(path)?.ok()?;
    let start: usize = source.text.split_inclusive('\n').take(line).map(str::len).sum();
    let whole = source.span(start..start).first_line();
    let column = parts.next().and_then(|text| text.parse::<usize>().ok()).filter(|column| *column < whole.len());
    Some(source.span(start + column.unwrap_or_default()..whole.end))
}

/// The template whose output is not YAML. Helm's line counts in that output, so it is of no use by itself.
pub(super) fn malformed_template(complaint: &str) -> Option<&str> {
    Some(complaint.strip_prefix("YAML parse error on ")?.split_once(": ")?.0)
}
