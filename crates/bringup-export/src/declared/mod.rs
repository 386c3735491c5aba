//! Holds the order that is declared for helmfile, Flux or Argo CD against the inferred one.

mod argocd;
mod compare;
mod flux;
mod helmfile;

use std::collections::BTreeMap;

use bringup_check::rules::applied_too_early::APPLIED_TOO_EARLY;
use bringup_model::gitops::{Controller, Deployment};
use bringup_model::{FieldPath, Finding, Span, Stack};
use bringup_plan::{KindSource, Plan};

use crate::precedence::Precedence;

/// Units that a deployer installs as a whole, and which moments of theirs precede which.
#[derive(Default)]
pub struct Declared {
    units: Vec<Unit>,
    /// By component and sync wave, which is 0 for all but Argo CD.
    homes: BTreeMap<(String, i64), usize>,
    links: Vec<(Moment, Moment)>,
    /// How this deployer is told an order.
    means: &'static str,
    has_waves: bool,
    findings: Vec<Finding>,
}

struct Unit {
    /// As a message calls it.
    name: String,
    span: Option<Span>,
    /// Whether it is done only once its objects are ready.
    waits: bool,
    creates_namespace: bool,
    /// Units that are synced together, so that their namespaces and CRDs go first within a wave.
    sync: Option<(usize, i64)>,
}

/// Of the unit at this index.
#[derive(Clone, Copy)]
enum Moment {
    Start(usize),
    Applied(usize),
    Done(usize),
}

impl Moment {
    fn index(self) -> usize {
        match self {
            Self::Start(unit) => 3 * unit,
            Self::Applied(unit) => 3 * unit + 1,
            Self::Done(unit) => 3 * unit + 2,
        }
    }
}

impl Declared {
    /// Takes `needs` out of the stack, so that its plan has only the edges that objects show.
    pub fn for_helmfile(stack: &mut Stack) -> Self {
        let declared = helmfile::read(stack);
        stack.components.iter_mut().for_each(|component| component.needs.clear());
        declared
    }

    /// `None` unless the stack was read for Flux or Argo CD.
    pub fn for_controller(stack: &Stack) -> Option<Self> {
        Some(match stack.gitops.as_ref()?.controller {
            Controller::Flux => flux::read(stack),
            Controller::ArgoCd => argocd::read(stack),
        })
    }

    /// Adds to the findings. What they say of the order between components was a guess, and gives way.
    pub fn judge(&self, plan: &Plan, mut findings: Vec<Finding>) -> Vec<Finding> {
        let is_guess = |finding: &Finding| {
            let item = finding.object.as_ref().and_then(|key| plan.items.with_key(key).next());
            finding.rule.name == APPLIED_TOO_EARLY.name
                && item.is_some_and(|(_, item)| match plan.kind_source(&item.key.kind, item.version()) {
                    KindSource::Crd(crd) => plan.items[crd].owner() != item.owner(),
                    KindSource::RunTime { component, .. } => component != item.owner(),
                    _ => false,
                })
        };
        findings.retain(|it| !is_guess(it));
        findings.extend(self.findings(plan));
        findings
    }

    fn findings(&self, plan: &Plan) -> Vec<Finding> {
        let mut order = Precedence::new(3 * self.units.len());
        let own = (0..self.units.len())
            .flat_map(|it| [(Moment::Start(it), Moment::Applied(it)), (Moment::Applied(it), Moment::Done(it))]);
        let mut findings = self.findings.clone();
        for (first, second) in own.chain(self.links.iter().copied()) {
            if !order.put_before(first.index(), second.index()) {
                let [one, other] = [first, second].map(|moment| &self.units[moment.index() / 3]);
                let message = format!("{} and {} are declared to wait for each other", other.name, one.name);
                findings.push(
                    bringup_plan::rules::dependency_cycle::DEPENDENCY_CYCLE
                        .error(message)
                        .label(other.span.clone(), ""),
                );
            }
        }
        findings.extend(compare::findings(self, &order, plan));
        findings
    }

    fn add(&mut self, unit: Unit) -> usize {
        self.units.push(unit);
        self.units.len() - 1
    }
}

impl Unit {
    fn new(name: String, span: Option<Span>) -> Self {
        Self { name, span, waits: true, creates_namespace: false, sync: None }
    }

    fn of(deployment: &Deployment) -> Self {
        let (key, span) = (&deployment.object.key, deployment.object.origin.locate(&FieldPath::default()));
        Self { creates_namespace: deployment.creates_namespace(), ..Self::new(key.to_string(), span) }
    }
}
