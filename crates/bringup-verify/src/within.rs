//! The test of each node by itself.

use bringup_model::{Fault, Finding};

use crate::fleet::{Node, by_like};
use crate::job::Jobs;
use crate::pairing::median;
use crate::reading::Reading;
use crate::report::{Report, Verdict, keep_lowest};
use crate::request::{Request, Site, Step};
use crate::rules::node_not_working::NODE_NOT_WORKING;
use crate::rules::not_verified::NOT_VERIFIED;
use crate::rules::{gpu_unhealthy, slow_node};
use crate::trial::Outcome;

pub(crate) const CROWDED: &str = "became busy with another workload";

/// Returns the nodes that have passed.
pub(crate) async fn test<'n, 'a>(
    site: &impl Site,
    jobs: &Jobs<'_>,
    nodes: &[&'n Node<'a>],
    report: &mut Report,
) -> Result<Vec<&'n Node<'a>>, Fault> {
    let trials = nodes.iter().map(|node| jobs.trial(&[node])).collect::<Result<Vec<_>, _>>()?;
    let outcomes = site.run(Step::Nodes, &trials).await?;
    let (mut finished, mut unstarted, mut has_any_started) = (Vec::new(), Vec::new(), false);
    let knowledge = &jobs.request.knowledge;
    for (node, outcome) in nodes.iter().zip(outcomes) {
        let log = match outcome {
            Outcome::Ran(mut logs) if !logs.is_empty() => logs.swap_remove(0),
            Outcome::Blocked(cause) => {
                let finding = because(NOT_VERIFIED.error("can't start its test"), *cause);
                unstarted
                    .push((node, finding.note("`--image` or `verify.image` chooses the image that the test runs")));
                continue;
            }
            _ => {
                report.rate(node.name, Verdict::Skipped, Some(CROWDED.to_owned()));
                continue;
            }
        };
        let reading = Reading::of(&log.lines);
        has_any_started |= reading.has_started;
        match (log.has_succeeded(), reading.is_done) {
            (true, true) => finished.push((*node, reading)),
            (true, false) => report.doubt(node.name, log.explain(NOT_VERIFIED.error("gave no result"), knowledge)),
            _ if !reading.has_started => {
                unstarted.push((node, log.explain(NOT_VERIFIED.error("can't start its test"), knowledge)));
            }
            _ => report.blame(node.name, log.explain(NODE_NOT_WORKING.error("fails the single-node test"), knowledge)),
        }
    }
    for (node, finding) in unstarted {
        // What starts nowhere is more likely the fault of the image or the namespace.
        if has_any_started {
            report.blame(node.name, Finding { rule: &NODE_NOT_WORKING, ..finding });
        } else {
            report.doubt(node.name, finding);
        }
    }
    compare(&finished, jobs.request, report);
    Ok(finished.into_iter().map(|(node, _)| node).filter(|node| !report.is_out(node.name)).collect())
}

/// Takes over the evidence and the advice of a diagnosis.
pub(crate) fn because(finding: Finding, cause: Finding) -> Finding {
    Finding { notes: [vec![cause.message], cause.notes].concat(), help: cause.help, ..finding }
}

fn compare(finished: &[(&Node, Reading)], request: &Request, report: &mut Report) {
    for group in by_like(finished.iter().map(|(node, _)| *node)) {
        let alike: Vec<_> = finished.iter().filter(|(node, _)| node.like == group[0].like).collect();
        let usual = median(alike.iter().filter_map(|(_, reading)| reading.bandwidth));
        let widest = gpu_unhealthy::widest_link(alike.iter().flat_map(|(_, reading)| &reading.devices));
        for (node, reading) in alike {
            keep_lowest(&mut report.node(node.name).bandwidth_within, reading.bandwidth);
            let faults = reading.devices.iter().flat_map(|device| gpu_unhealthy::find(device, widest));
            let slowness = reading.bandwidth.zip(usual).filter(|(own, usual)| *own < usual * request.least_share());
            let slowness = slowness.map(|(own, usual)| slow_node::within(own, usual));
            faults.chain(slowness).for_each(|finding| report.blame(node.name, finding));
        }
    }
}
