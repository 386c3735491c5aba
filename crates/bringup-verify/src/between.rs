//! The tests between nodes: in pairs, and then over all that are good.

use bringup_model::{Fault, Finding, Json, count};

use crate::fleet::{Node, by_like};
use crate::job::Jobs;
use crate::pairing::{Pairing, Round, Standing};
use crate::reading::Reading;
use crate::report::{GroupResult, PairResult, Report, Verdict, keep_lowest, rate};
use crate::request::{Request, Site, Step};
use crate::rules::not_verified::NOT_VERIFIED;
use crate::rules::slow_link::{self, SLOW_LINK};
use crate::rules::{slow_node, wrong_transport};
use crate::trial::Outcome;
use crate::within::{CROWDED, because};

/// Nodes that are alike.
struct Group<'n, 'a> {
    nodes: Vec<&'n Node<'a>>,
    /// The label that tells their racks or blocks apart.
    topology: Option<&'n str>,
    pairing: Pairing,
    /// By node, what it said when a test last broke off.
    failures: Vec<Option<Finding>>,
}

pub(crate) async fn test(
    site: &impl Site,
    jobs: &Jobs<'_>,
    nodes: &[&Node<'_>],
    report: &mut Report,
) -> Result<(), Fault> {
    let request = jobs.request;
    let mut groups: Vec<_> =
        by_like(nodes.iter().copied()).into_iter().map(|it| Group::new(it, request, report)).collect();
    loop {
        let waves: Vec<_> =
            groups.iter().enumerate().filter_map(|(index, it)| Some((index, it.pairing.next()?))).collect();
        let Some(round) = waves.iter().map(|(_, (round, _))| *round).min() else { break };
        let due = waves.into_iter().filter(|(_, (own, _))| *own == round);
        let pairs: Vec<_> =
            due.flat_map(|(group, (_, pairs))| pairs.into_iter().map(move |pair| (group, pair))).collect();
        let trials = pairs.iter().map(|(group, pair)| jobs.trial(&pair.map(|node| groups[*group].nodes[node])));
        let outcomes = site.run(Step::Pairs(round), &trials.collect::<Result<Vec<_>, _>>()?).await?;
        for ((group, pair), outcome) in pairs.into_iter().zip(outcomes) {
            groups[group].record(round, pair, outcome, request, report);
        }
    }
    let good: Vec<_> = groups.iter().map(|group| (group.judge(request, report), group.pairing.median())).collect();
    // Two nodes have had their run as a pair.
    let good: Vec<_> = good.into_iter().filter(|(nodes, _)| nodes.len() > 2).collect();
    let trials = good.iter().map(|(nodes, _)| jobs.trial(nodes)).collect::<Result<Vec<_>, _>>()?;
    for ((nodes, of_pairs), outcome) in good.iter().zip(site.run(Step::All, &trials).await?) {
        judge_all(nodes.len(), *of_pairs, outcome, request, report);
    }
    Ok(())
}

/// The lowest of the pods' figures, or else what went wrong.
fn bandwidth_of(outcome: Outcome, failure: Finding, request: &Request) -> Result<f64, Fault> {
    let logs = match outcome {
        Outcome::Ran(logs) => logs,
        Outcome::Blocked(cause) => return Err(because(failure, *cause).into()),
        Outcome::Crowded(nodes) => return Err(failure.note(format!("`{}` {CROWDED}", nodes.concat())).into()),
    };
    let figures = logs.iter().map(|log| Reading::of(&log.lines).bandwidth.filter(|_| log.has_succeeded()));
    figures.collect::<Option<Vec<_>>>().and_then(|all| all.into_iter().reduce(f64::min)).ok_or_else(|| {
        let first = logs.iter().min_by_key(|log| (!log.has_failed(), log.has_succeeded()));
        let explain = |failure: Finding, log: &crate::PodLog| {
            log.explain(failure.note(format!("this is from the pod on `{}`", log.node())), &request.knowledge)
        };
        first.into_iter().fold(failure, explain).into()
    })
}

fn judge_all(nodes: usize, of_pairs: Option<f64>, outcome: Outcome, request: &Request, report: &mut Report) {
    let subject = format!("the all-reduce over {}", count(nodes, "good node"));
    let failure = match outcome {
        Outcome::Crowded(_) => NOT_VERIFIED.warning(format!("{subject} didn't run")),
        _ => SLOW_LINK.error(format!("{subject} fails, though each node works in a pair")),
    };
    let result = bandwidth_of(outcome, failure, request);
    report.groups.push(GroupResult { pass: report.passes, nodes, bandwidth: result.as_ref().ok().copied() });
    match (result, request.settings.min_bandwidth, of_pairs) {
        (Err(finding), ..) => report.add(*finding),
        (Ok(own), Some(floor), _) if own < floor => {
            report.add(SLOW_LINK.error(format!(
                "{subject} reaches {}, below the minimum of {}",
                rate(own),
                rate(floor)
            )));
        }
        (Ok(own), _, Some(usual)) if own < usual / 2.0 => {
            report.add(SLOW_LINK.warning(format!(
                "{subject} reaches {}, while a typical pair reaches {}",
                rate(own),
                rate(usual)
            )));
        }
        _ => {}
    }
}

impl<'n, 'a> Group<'n, 'a> {
    fn new(mut nodes: Vec<&'n Node<'a>>, request: &'n Request, report: &mut Report) -> Self {
        // Each pass of a burn-in tries other pairs.
        let stride = report.passes;
        let mut numbered: Vec<_> = nodes.drain(..).enumerate().collect();
        numbered.sort_by_key(|(position, _)| (position / (2 * stride), position % stride));
        nodes.extend(numbered.into_iter().map(|(_, node)| node));

        let mut keys = request.settings.topology_label.iter().chain(&request.knowledge.verify.topology_labels);
        let topology = keys.find(|key| nodes.iter().all(|node| node.object.label(key).is_some())).map(String::as_str);
        let domains: Vec<_> = nodes.iter().map(|node| node.object.label(topology?)).collect();
        nodes.iter().zip(&domains).for_each(|(node, it)| report.node(node.name).domain = it.map(str::to_owned));
        if let Some(key) = request.settings.topology_label.as_deref().filter(|key| topology != Some(key)) {
            report.add(NOT_VERIFIED.warning(format!("not every node has the label `{key}`, so it wasn't used")));
        }
        let pairing = Pairing::new(&domains, request.least_share(), request.settings.min_bandwidth.unwrap_or_default());
        Self { failures: vec![None; nodes.len()], nodes, topology, pairing }
    }

    fn record(&mut self, round: Round, pair: [usize; 2], outcome: Outcome, request: &Request, report: &mut Report) {
        let mut is_void = false;
        for index in pair {
            let node = self.nodes[index];
            match &outcome {
                Outcome::Crowded(names) if names.is_empty() || names.iter().any(|name| name == node.name) => {
                    report.rate(node.name, Verdict::Skipped, Some(CROWDED.to_owned()));
                }
                Outcome::Ran(logs) if let Some(log) = logs.iter().find(|log| log.node() == node.name) => {
                    let reading = Reading::of(&log.lines);
                    let result = report.node(node.name);
                    result.transport = reading.transport.clone().or(result.transport.take());
                    wrong_transport::find(node, &reading).into_iter().for_each(|it| report.blame(node.name, it));
                    if !report.is_out(node.name) {
                        continue;
                    }
                }
                _ => continue,
            }
            self.pairing.withdraw(index);
            is_void = true;
        }
        if !is_void {
            let result = bandwidth_of(outcome, NOT_VERIFIED.error(""), request);
            self.pairing.record(round, pair, result.as_ref().ok().copied());
            result
                .err()
                .into_iter()
                .for_each(|it| pair.iter().for_each(|node| self.failures[*node] = Some(*it.clone())));
        }
    }

    /// Returns the nodes that can run together.
    fn judge(&self, request: &Request, report: &mut Report) -> Vec<&'n Node<'a>> {
        let (judgement, usual) = (self.pairing.judge(), self.pairing.median());
        for (result, passed) in self.pairing.results() {
            let nodes = result.pair.map(|node| self.nodes[node].name.to_owned());
            report.pairs.push(PairResult {
                pass: report.passes,
                round: result.round,
                nodes,
                bandwidth: result.bandwidth,
                passed,
            });
        }
        let domain = |node: usize| {
            let key = self.topology.unwrap_or_default();
            format!("{key}={}", self.nodes[node].object.label(key).unwrap_or_default())
        };
        let mut good = Vec::new();
        for (index, standing) in judgement.nodes {
            let (node, own) = (self.nodes[index], self.pairing.best(index));
            keep_lowest(&mut report.node(node.name).bandwidth_between, own);
            let with_failure = |finding: Finding| match self.failures[index].clone().filter(|_| own.is_none()) {
                Some(Finding { notes, help, .. }) => Finding { notes, help: help.or(finding.help.clone()), ..finding },
                None => finding,
            };
            let floor = request.settings.min_bandwidth;
            match standing {
                Standing::Good { is_cut_off } => {
                    good.extend((!is_cut_off).then_some(node));
                    report.rate(node.name, Verdict::Passed, None);
                }
                Standing::Alone => {
                    report.rate(node.name, Verdict::Passed, Some("has no partner for a test between nodes".to_owned()));
                }
                Standing::Bad => report.blame(node.name, with_failure(slow_node::between(own, usual, floor))),
                Standing::BehindSwitch => {
                    report.rate(
                        node.name,
                        Verdict::Unknown,
                        Some(format!("fails, as do all nodes with `{}`", domain(index))),
                    );
                }
                Standing::Unclear if own.is_some() && usual < floor => {
                    report.blame(node.name, slow_node::all_under(floor.unwrap_or_default()));
                }
                Standing::Unclear => {
                    let finding = NOT_VERIFIED.error("fails in a pair, and there is no healthy node to retest it with");
                    report.doubt(node.name, with_failure(finding));
                }
            }
        }
        judgement.domains.iter().for_each(|(node, fault)| report.add(slow_link::of_domain(&domain(*node), *fault)));
        judgement.paths.iter().for_each(|pair| report.add(slow_link::of_path(pair.map(|node| self.nodes[node].name))));
        if let Some((usual, best)) = usual.zip(judgement.far_ahead) {
            report.add(slow_node::majority(usual, best));
        }
        good
    }
}
