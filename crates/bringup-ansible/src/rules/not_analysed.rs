use std::collections::BTreeMap;

use bringup_model::{Finding, Span, count};

use crate::coverage::{Coverage, GapKind};

bringup_model::rule! {
    /// This note says how much of a playbook was analysed, and what was skipped.
    ///
    /// ## Why it matters
    /// The check doesn't run the playbook, so it can't follow computed paths, generated files, roles that aren't
    /// installed, vault files, dynamic inventories or templates that it can't parse. Where one of these could define
    /// variables for a host, undefined variables are not reported for that host.
    ///
    /// ## What to do
    /// Give the inventory with `-i` and the extra variables with `-e`, and install the roles and collections that the
    /// playbook needs. This note never changes the exit code.
    pub NOT_ANALYSED = "ansible-not-analysed"
}

const PLACES_SHOWN: usize = 3;

pub(crate) fn summary(coverage: &Coverage) -> Finding {
    let mut by_kind: BTreeMap<GapKind, Vec<&Span>> = BTreeMap::new();
    for gap in &coverage.gaps {
        by_kind.entry(gap.kind).or_default().push(&gap.span);
    }
    let (plays, tasks, templates) =
        (count(coverage.plays, "play"), count(coverage.tasks, "task"), count(coverage.templates, "template"));
    let rest = match coverage.gaps.len() {
        0 => "nothing was left out".to_owned(),
        gaps => format!("{} could not be analysed", count(gaps, "thing")),
    };
    let finding = NOT_ANALYSED.note(format!("analysed {plays}, {tasks} and {templates}; {rest}"));
    by_kind.into_iter().fold(finding, |finding, (kind, spans)| {
        let places: Vec<String> = spans.iter().take(PLACES_SHOWN).map(ToString::to_string).collect();
        let more = if spans.len() > PLACES_SHOWN { ", ..." } else { "" };
        finding.note(format!("{}: {}{more}", count(spans.len(), &kind.to_string()), places.join(", ")))
    })
}
