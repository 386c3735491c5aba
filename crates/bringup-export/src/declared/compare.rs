//! The edges of the graph that a declared order doesn't imply.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet};

use bringup_model::{Finding, Severity, count, gitops, kinds, quoted_list};
use bringup_plan::status::is_ready_when_stored;
use bringup_plan::{Because, Change, Edge, FactSource, Gate, Item, Milestone, Plan, StepId, Strength};

use super::Moment::{Applied, Done, Start};
use super::{Declared, Moment, Unit};
use crate::precedence::Precedence;
use crate::rules::undeclared_dependency::UNDECLARED_DEPENDENCY;

/// Past this many units that lack the same, one finding stands for all.
const MANY: usize = 3;
const REASONS_SHOWN: usize = 3;

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Gap {
    Reversed,
    Unordered,
    /// The order is right, but the first counts as done before it is ready.
    Unawaited,
}

struct Comparison<'a> {
    declared: &'a Declared,
    order: &'a Precedence,
    plan: &'a Plan,
}

pub(super) fn findings(declared: &Declared, order: &Precedence, plan: &Plan) -> Vec<Finding> {
    let comparison = Comparison { declared, order, plan };
    let mut gaps: BTreeMap<(usize, usize), Vec<_>> = BTreeMap::new();
    for edge in plan.graph.edges.iter().filter(|edge| edge.strength >= Strength::Firm && edge.because != Because::Part)
    {
        let Some((from, to)) = comparison.unit(edge.from).zip(comparison.unit(edge.to)) else { continue };
        if let Some(gap) = comparison.gap(edge, from, to) {
            gaps.entry((to, from)).or_default().push((comparison.severity(edge, gap), gap, edge));
        }
    }
    let mut findings = comparison.bystanders(&gaps.keys().copied().collect());
    let mut alike: BTreeMap<_, Vec<_>> = BTreeMap::new();
    for ((to, from), mut edges) in gaps {
        edges.sort_by_key(|(severity, gap, edge)| (*severity, *gap, Reverse(edge.strength)));
        alike.entry((from, edges[0].0, edges[0].1)).or_default().push((to, edges));
    }
    for ((from, ..), mut all) in alike {
        let others = if all.len() > MANY { all.split_off(1) } else { Vec::new() };
        let note = format!(
            "this also applies to {}",
            quoted_list(others.iter().map(|(to, _)| declared.units[*to].name.replace('`', "")))
        );
        let reports = all.into_iter().map(|(to, edges)| comparison.report(from, to, &edges));
        findings.extend(reports.map(|finding| if others.is_empty() { finding } else { finding.note(&note) }));
    }
    findings
}

impl Comparison<'_> {
    /// None for what bringup would add, which the deployer has no place for, and for what the controller itself reads.
    fn unit(&self, step: StepId) -> Option<usize> {
        let item = self.plan.item_at(step);
        if item.zip(self.plan.stack.gitops.as_ref()).is_some_and(|(item, it)| it.controller.reads(&item.key.kind)) {
            return None;
        }
        let wave = item.filter(|_| self.declared.has_waves).map_or(0, |item| gitops::wave(&item.body));
        let home = (self.plan.stack.components[self.plan.graph[step].component].name.clone(), wave);
        self.declared.homes.get(&home).copied().filter(|_| {
            item.is_none_or(|item| {
                !item.is(&kinds::NAMESPACE) && !item.is(&kinds::RESOURCE_QUOTA) || item.origin.is_written()
            })
        })
    }

    fn is_before(&self, first: Moment, second: Moment) -> bool {
        self.order.is_before(first.index(), second.index())
    }

    fn gap(&self, edge: &Edge, from: usize, to: usize) -> Option<Gap> {
        let (first, second) = (&self.declared.units[from], &self.declared.units[to]);
        let source = self.plan.item_at(edge.from);
        let is_definition = source.is_some_and(|it| it.is(&kinds::CRD) || it.is(&kinds::NAMESPACE));
        let is_reversed = self.is_before(Applied(to), Start(from));
        if !self.plan.crosses_components(edge) {
            // Within a component only waves can be wrong, and kinds and webhooks have a finding of their own.
            let is_ours = self.plan.graph[edge.from].component == self.plan.graph[edge.to].component
                && !matches!(edge.because, Because::Kind | Because::Webhook)
                && source
                    .zip(self.plan.item_at(edge.to))
                    .is_some_and(|(one, other)| one.hook().or(other.hook()).is_none());
            return (is_reversed && is_ours).then_some(Gap::Reversed);
        }
        let is_synced_first =
            first.sync.zip(second.sync).is_some_and(|(one, other)| one.0 == other.0 && one.1 <= other.1);
        if from == to
            || is_definition && is_synced_first
            || edge.because == Because::Namespace && second.creates_namespace
        {
            return None;
        }
        let is_quick = |it: &Item| {
            it.is(&kinds::RESOURCE_QUOTA)
                || is_ready_when_stored(&it.body, &self.plan.knowledge, self.plan.crd(&it.key.kind))
        };
        let needs_readiness = edge.reaches != Milestone::Applied && !is_definition && !source.is_some_and(is_quick);
        if is_reversed {
            Some(Gap::Reversed)
        } else if edge.gate == Gate::Ready {
            None
        } else if self.is_before(Applied(from), Start(to)) {
            let is_awaited = first.waits && self.is_before(Done(from), Start(to));
            (needs_readiness && !is_awaited).then_some(Gap::Unawaited)
        } else {
            Some(Gap::Unordered)
        }
    }

    fn severity(&self, edge: &Edge, gap: Gap) -> Severity {
        let is_new = self.plan.item_at(edge.from).is_none_or(|item| item.change == Change::Create);
        // What wasn't followed may bring the same CRD earlier.
        let is_all_known = self.plan.stack.deployments().iter().all(|it| it.coverage != gitops::Coverage::Partial);
        match (edge.because, gap) {
            (Because::Kind, Gap::Reversed) if is_new && is_all_known => Severity::Error,
            // A controller keeps trying until these are there, so they cost only time.
            (Because::Reference | Because::Rights | Because::Nodes, Gap::Unordered | Gap::Unawaited) => Severity::Note,
            _ => Severity::Warning,
        }
    }

    /// The gravest edge comes first.
    fn report(&self, from: usize, to: usize, edges: &[(Severity, Gap, &Edge)]) -> Finding {
        let (first, second, means) = (&self.declared.units[from], &self.declared.units[to], self.declared.means);
        let (severity, gap, edge) = edges[0];
        let (fault, help) = match gap {
            Gap::Reversed => ("is installed before it", format!("put {} first, with {means}", first.name)),
            Gap::Unordered => ("may be installed at the same time", format!("put {} first, with {means}", first.name)),
            Gap::Unawaited => {
                ("doesn't wait until it is ready", format!("set `wait: true` on {}, or on what applies it", first.name))
            }
        };
        let mut finding =
            UNDECLARED_DEPENDENCY.finding(severity, format!("{} needs {}, but {fault}", second.name, first.name));
        finding = finding.label(second.span.clone(), "").help(help);
        if let Some(item) = self.plan.item_at(edge.to) {
            finding = finding.at(item, "", edge.reason.clone());
        }
        if severity == Severity::Error && self.plan.facts.source == FactSource::Assumed {
            finding =
                finding.note("this works on a cluster that has the CRD already; pass `--snapshot` to check yours");
        }
        let mut seen = BTreeSet::new();
        let mut reasons: Vec<&Edge> = edges.iter().map(|it| it.2).filter(|edge| seen.insert(&edge.reason)).collect();
        // One of each kind of reason goes before the second of any.
        let mut kinds = BTreeSet::new();
        reasons.sort_by_cached_key(|edge| !kinds.insert(edge.because));
        for edge in reasons.iter().take(REASONS_SHOWN) {
            finding = finding.note(format!(
                "{} waits for {}: {}",
                self.plan.describe(edge.to),
                self.plan.describe(edge.from),
                edge.reason
            ));
        }
        let more = reasons.len().saturating_sub(REASONS_SHOWN);
        if more > 0 {
            finding.note(format!("`bringup plan --graph` shows {}", count(more, "more reason")))
        } else {
            finding
        }
    }

    /// One finding for each unit whose fail-closed webhooks may come up while others write. `told` pairs have theirs.
    fn bystanders(&self, told: &BTreeSet<(usize, usize)>) -> Vec<Finding> {
        let mut exposed: BTreeMap<usize, Vec<(usize, StepId, StepId)>> = BTreeMap::new();
        for step in self.plan.graph.ids() {
            for webhook in &self.plan.graph[step].avoids {
                let Some((own, other)) = self.unit(step).zip(self.unit(*webhook)) else { continue };
                let is_clear = |first: usize, second| {
                    self.declared.units[first].waits && self.is_before(Done(first), Start(second))
                };
                let is_apart = self.plan.graph[step].component != self.plan.graph[*webhook].component && own != other;
                if is_apart
                    && !self.is_before(Applied(own), Start(other))
                    && !is_clear(other, own)
                    && !told.contains(&(own, other))
                {
                    exposed.entry(other).or_default().push((own, step, *webhook));
                }
            }
        }
        exposed
            .iter()
            .map(|(unit, bystanders)| self.report_bystanders(&self.declared.units[*unit], bystanders))
            .collect()
    }

    /// Each bystander is a unit, its step, and the webhook that may refuse that step.
    fn report_bystanders(&self, unit: &Unit, bystanders: &[(usize, StepId, StepId)]) -> Finding {
        let names: BTreeSet<&str> =
            bystanders.iter().map(|(own, ..)| self.declared.units[*own].name.trim_matches('`')).collect();
        let message = format!(
            "{} may be installed while the webhooks of {} are registered and don't answer yet",
            quoted_list(names),
            unit.name
        );
        let mut finding = UNDECLARED_DEPENDENCY.warning(message).label(unit.span.clone(), "");
        let (_, step, webhook) = bystanders[0];
        if let Some(item) = self.plan.item_at(webhook) {
            finding = finding.at(item, "", "the webhook fails closed");
        }
        let (webhook, step) = (self.plan.describe(webhook), self.plan.describe(step));
        finding.note(format!("{webhook} then refuses {step} with \"failed calling webhook\"")).help(format!(
            "order each of them before or after {}, using {}, and wait for readiness in between",
            unit.name, self.declared.means
        ))
    }
}
