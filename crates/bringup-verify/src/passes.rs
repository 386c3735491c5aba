//! The steps of a verification, the cheapest first.

use std::cell::Cell;

use bringup_model::{Fault, Json};
use bringup_plan::Facts;

use crate::fleet::{self, Node, by_like};
use crate::job::Jobs;
use crate::report::{Report, Verdict};
use crate::request::{Request, Site};
use crate::rules::not_verified::NOT_VERIFIED;
use crate::rules::{gpus_not_offered, node_differs, node_not_working};
use crate::{between, within};

/// `known` has the cluster's APIs. If this is dropped midway, `report` has what was found until then.
pub async fn verify(site: &impl Site, request: &Request, known: &Facts, report: &mut Report) -> Result<(), Fault> {
    let made = Cell::new(0);
    loop {
        report.passes += 1;
        let mut facts = known.clone();
        fleet::read(site, request, &mut facts).await?;
        let nodes = fleet::nodes_of(&facts, request);
        let mut open = survey(&nodes, &facts, request, report);
        let made_before = made.get();
        if !request.is_quick {
            open.retain(|node| {
                let obstacle = node.obstacle(request);
                obstacle.inspect(|it| report.rate(node.name, Verdict::Skipped, Some(it.clone()))).is_none()
            });
            let jobs = Jobs { request, facts: &facts, made: &made };
            open = within::test(site, &jobs, &open, report).await?;
            between::test(site, &jobs, &open, report).await?;
        }
        open.iter().filter(|_| request.is_quick).for_each(|node| report.rate(node.name, Verdict::Passed, None));
        if made.get() == made_before || site.elapsed() >= request.duration {
            break;
        }
    }
    if report.nodes.is_empty() {
        let selected = request.selector.as_ref().map(|it| format!(" that matches `{it}`")).unwrap_or_default();
        let finding = NOT_VERIFIED.error(format!("the cluster has no GPU node{selected}"));
        report
            .add(finding.help("a node counts as a GPU node if it has a GPU label (such as NFD's), resource or taint"));
    } else if report.count(Verdict::Skipped) == report.nodes.len() {
        report.add(NOT_VERIFIED.warning("every node was skipped, so nothing was tested"));
    }
    Ok(())
}

/// Judges all that can be read, and returns the nodes that are left to test.
fn survey<'n, 'a>(nodes: &'n [Node<'a>], facts: &Facts, request: &Request, report: &mut Report) -> Vec<&'n Node<'a>> {
    let mut open = Vec::new();
    for node in nodes {
        let result = report.node(node.name);
        result.model = request.knowledge.node_fact("gpuModel", node.object).map(str::to_owned);
        result.gpus = node.gpus.values().copied().fold(node.claimable_gpus as u64, u64::saturating_add);
        if node.object.is_true("spec.unschedulable") {
            report.rate(node.name, Verdict::Skipped, Some("is cordoned".to_owned()));
        } else {
            open.push(node);
        }
    }
    for group in by_like(open.iter().copied()) {
        let usual = node_differs::Usual::of(&group, &request.knowledge);
        for node in &group {
            let missing = gpus_not_offered::find(node, request);
            let differences = if missing.is_none() && !request.is_on_cpus { usual.compare(node) } else { Vec::new() };
            let all = node_not_working::find(node, facts, request).into_iter().chain(missing).chain(differences);
            all.for_each(|finding| report.blame(node.name, finding));
        }
    }
    open.retain(|node| !report.is_out(node.name));
    open
}
