//! A verification as it goes, and its results as a table, as JSON and as a page.

mod page;

use std::time::Duration;

use bringup_model::{Finding, count, figure};
use bringup_verify::{NodeResult, Report, Round, Step, Verdict};
use indicatif::ProgressBar;
use serde_json::json;

use super::{Format, Printer, progress, shapes, text};
use crate::failure::Exit;

const HEADINGS: [&str; 8] = ["NODE", "RESULT", "GPUS", "RACK", "WITHIN GB/s", "BETWEEN GB/s", "TRANSPORT", "REASON"];

pub(crate) struct Results<'a> {
    pub(crate) report: &'a Report,
    pub(crate) findings: &'a [Finding],
    pub(crate) exit: Option<Exit>,
}

fn title_of(step: Step) -> &'static str {
    match step {
        Step::Nodes => "each node",
        Step::Pairs(Round::First) => "pairs",
        Step::Pairs(Round::Second) => "suspect nodes paired with good ones",
        Step::Pairs(Round::Across) => "pairs across racks",
        Step::All => "all good nodes",
    }
}

fn word(verdict: Verdict) -> &'static str {
    match verdict {
        Verdict::Unfinished => "unfinished",
        Verdict::Skipped => "skipped",
        Verdict::Passed => "passed",
        Verdict::Unknown => "unknown",
        Verdict::Failed => "failed",
    }
}

/// Hears how far a step has come. Its line on a terminal goes when it is dropped.
pub(crate) fn progress(printer: &Printer) -> impl Fn(Step, usize, usize) {
    let bar = printer.bars.add(ProgressBar::no_length().with_style(progress::style("{spinner:.cyan}")));
    move |step, done, total| {
        let (title, seconds) = (title_of(step), printer.started.elapsed().as_secs_f64());
        bar.set_prefix(title);
        bar.set_length(total as u64);
        bar.set_position(done as u64);
        bar.enable_steady_tick(Duration::from_millis(120));
        if done == total || done == 0 && bar.is_hidden() {
            let state = if done == 0 { "started" } else { "ended" };
            printer.say(&format!("[{seconds:6.1}s] {title}: {} {state}", count(total, "test")));
        }
    }
}

impl Results<'_> {
    pub(crate) fn print(&self, printer: &Printer) {
        let Report { passes, nodes, pairs, groups, .. } = self.report;
        let mut document = shapes::findings(self.findings);
        document["nodes"] = nodes.values().map(|node| json!(node)).collect();
        (document["pairs"], document["groups"], document["passes"]) = (json!(pairs), json!(groups), json!(passes));
        document["exitCode"] = json!(self.exit.map_or(0, |exit| exit as u8));
        match printer.format {
            Format::Text => {
                printer
                    .styled_data(&self.findings.iter().map(|it| text::render(it, &printer.mask)).collect::<String>());
                printer.data(&self.table());
                self.totals().iter().for_each(|line| printer.say(line));
            }
            Format::Events => printer.event("verified", document),
            _ => printer.document(document),
        }
    }

    pub(crate) fn page(&self, cluster: &str, printer: &Printer) -> String {
        page::of(self, cluster, &printer.mask)
    }

    /// The headings and the nodes, the worst last, without the columns that are empty.
    fn rows(&self) -> Vec<Vec<String>> {
        let cells = |node: &NodeResult| {
            [
                Some(node.name.clone()),
                Some(word(node.verdict).to_owned()),
                Some(node.gpus.to_string()),
                node.domain.clone(),
                node.bandwidth_within.map(figure),
                node.bandwidth_between.map(figure),
                node.transport.clone(),
                node.reason.clone(),
            ]
        };
        let mut nodes: Vec<_> = self.report.nodes.values().collect();
        nodes.sort_by_key(|node| node.verdict);
        let rows: Vec<_> = nodes.into_iter().map(cells).collect();
        let used: Vec<_> = (0..HEADINGS.len()).filter(|column| rows.iter().any(|row| row[*column].is_some())).collect();
        let headings = HEADINGS.map(|it| Some(it.to_owned()));
        let all = std::iter::once(&headings).chain(&rows).filter(|_| !rows.is_empty());
        all.map(|row| used.iter().map(|column| row[*column].clone().unwrap_or_default()).collect()).collect()
    }

    fn table(&self) -> String {
        let rows = self.rows();
        let width = |column: usize| rows.iter().map(|row| row[column].chars().count()).max().unwrap_or_default();
        let widths: Vec<_> = (0..rows.first().map_or(0, Vec::len)).map(width).collect();
        let line = |row: &Vec<String>| {
            let cells: Vec<_> = row.iter().zip(&widths).map(|(cell, width)| format!("{cell:width$}")).collect();
            cells.join("  ").trim_end().to_owned() + "\n"
        };
        rows.iter().map(line).collect()
    }

    /// The runs over all good nodes of the last pass, and then the count of each verdict.
    fn totals(&self) -> Vec<String> {
        let Report { passes, nodes, groups, .. } = self.report;
        let last = groups.iter().filter(|group| group.pass == *passes);
        let together = last
            .filter_map(|it| Some(format!("{} good nodes together reach {} GB/s", it.nodes, figure(it.bandwidth?))));
        let verdicts = [Verdict::Passed, Verdict::Failed, Verdict::Unknown, Verdict::Skipped, Verdict::Unfinished];
        let counted = verdicts.map(|verdict| (self.report.count(verdict), word(verdict)));
        let counted = counted.iter().filter(|(number, _)| *number > 0).map(|(number, word)| format!("{number} {word}"));
        let burn_in = if *passes > 1 { format!(" in {passes} passes") } else { String::new() };
        let tally = format!("{}{burn_in}: {}", count(nodes.len(), "node"), counted.collect::<Vec<_>>().join(", "));
        together.chain((!nodes.is_empty()).then_some(tally)).collect()
    }
}
