//! The page of `verify --report`.

use bringup_model::figure;
use bringup_verify::{PairResult, Report, Round, Step};

use super::{Results, title_of, word};
use crate::output::html::{self, Element, finding, section, tag};
use crate::output::mask::Mask;

const ROW: usize = 20;
const LETTER: usize = 8;
const LINK: u16 = 320;

pub(super) fn of(results: &Results, cluster: &str, mask: &Mask) -> String {
    let Results { report, findings, exit } = results;
    let title = "Verification of the GPU nodes";
    let outcome = |(index, line)| tag("p").class("outcome").class_if(index == 0 && exit.is_some(), "failed").text(line);
    let pictures = [Round::First, Round::Second, Round::Across].into_iter().filter_map(|round| picture(report, round));
    let legend = "A line's length is the pair's bandwidth, and a dot has the colour of its node's result. \
        Of earlier passes, only the pairs that failed are drawn.";
    let legend = (!report.pairs.is_empty()).then(|| tag("p").class("aside").text(legend));
    let body = tag("main")
        .child(tag("h1").text(title))
        .children(results.totals().iter().rev().enumerate().map(outcome))
        .child(tag("p").class("aside").text(format!("On {cluster}")))
        .children(section("Findings", findings.iter().map(finding)))
        .children(section("Pairs", legend.into_iter().chain(pictures)))
        .children(section("Nodes", table(&results.rows())));
    html::page(title, &body, mask)
}

fn table(rows: &[Vec<String>]) -> Option<Element> {
    let (headings, nodes) = rows.split_first()?;
    let cell = |(column, text): (usize, &String)| {
        if column == 1 { tag("td").with("class", text) } else { tag("td") }.text(text)
    };
    let table = tag("table").child(tag("tr").children(headings.iter().map(|text| tag("th").text(text))));
    Some(table.children(nodes.iter().rev().map(|row| tag("tr").children(row.iter().enumerate().map(cell)))))
}

/// One row for each pair, the slowest first.
fn picture(report: &Report, round: Round) -> Option<Element> {
    let is_drawn = |pair: &&PairResult| pair.round == round && (pair.pass == report.passes || !pair.passed);
    let mut pairs: Vec<_> = report.pairs.iter().filter(is_drawn).collect();
    pairs.sort_by(|a, b| a.bandwidth.unwrap_or_default().total_cmp(&b.bandwidth.unwrap_or_default()));
    pairs.first()?;
    let fastest = report.pairs.iter().filter_map(|pair| pair.bandwidth).fold(f64::MIN_POSITIVE, f64::max);
    let names = LETTER * report.nodes.keys().map(String::len).max()? + ROW;
    let (left, right) = (names, names + usize::from(LINK));
    let row = |(index, pair): (usize, &&PairResult)| {
        let line = |length: f64| {
            tag("line").with("x2", format!("{length:.0}")).with("transform", format!("translate({left})"))
        };
        let dot = |x: usize, node: &String| {
            let verdict = report.nodes.get(node).map(|it| it.verdict).unwrap_or_default();
            tag("circle").class(word(verdict)).with("cx", x).with("r", 6)
        };
        let label = |x: usize, text: &str| tag("text").with("x", x).with("y", 4).text(text);
        let result = pair.bandwidth.map_or("failed".to_owned(), |it| format!("{} GB/s", figure(it)));
        let share = pair.bandwidth.unwrap_or_default() / fastest;
        tag("g").with("transform", format!("translate(0 {})", index * ROW + ROW / 2)).children([
            label(left - 12, &pair.nodes[0]).with("text-anchor", "end"),
            line(f64::from(LINK)).class("rest"),
            line(f64::from(LINK) * share).class(if pair.passed { "passed" } else { "failed" }),
            dot(left, &pair.nodes[0]),
            dot(right, &pair.nodes[1]),
            label(right + 12, &pair.nodes[1]),
            label(right + names + 12, &result),
        ])
    };
    let svg = tag("svg").class("pairs").with("width", right + names + 14 * LETTER).with("height", pairs.len() * ROW);
    let caption = tag("p").child(tag("strong").text(title_of(Step::Pairs(round))));
    Some(tag("div").class("picture").child(caption).child(svg.children(pairs.iter().enumerate().map(row))))
}
