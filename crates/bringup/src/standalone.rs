//! Runs nodes and playbooks without a cluster.

use std::time::{Duration, Instant};

use bringup_cluster::{Access, Cluster};
use bringup_model::{Component, Deferral, count};
use bringup_plan::{Facts, Plan};
use bringup_run::{Event, Status, Summary};
use serde_json::json;

use crate::arguments::PlanFlags;
use crate::failure::{Exit, Failure, fails};
use crate::output::{Printer, shapes};
use crate::pipeline::{interruptible, work_on};
use crate::prepare::{Site, Sources};

/// How far a command depends on a cluster.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Reliance {
    Full,
    /// Playbooks alone use a cluster where there is one, for its lock and to prune what has left the stack.
    IfFound,
    None,
}

impl Reliance {
    pub(crate) fn of(sources: &Sources, only: &[String], asked: &Access) -> Self {
        let components = selected(sources, only);
        let mut suppliers = crate::provision::suppliers(sources).map(|(name, _)| name).peekable();
        let has_supplier = suppliers.peek().is_some();
        let is_named = asked.kubeconfig.is_some() || asked.context.is_some();
        let is_supplied = suppliers.any(|name| components.iter().any(|it| it.name == name));
        if is_named || is_supplied || components.is_empty() || components.iter().any(|it| it.deferral.is_none()) {
            Self::Full
        } else if components.iter().any(|it| matches!(it.deferral, Some(Deferral::Nodes))) {
            Self::None
        } else if has_supplier || sources.loader.cluster_pin().is_some() {
            Self::Full
        } else {
            Self::IfFound
        }
    }

    pub(crate) fn connect(self, access: &Access) -> Result<Option<Cluster>, Failure> {
        Ok(match self {
            Self::Full => Some(Cluster::connect(access)?),
            Self::IfFound => Cluster::find(access)?,
            Self::None => None,
        })
    }
}

/// Without their objects. Only those that make none have a deferral.
pub(crate) fn selected(sources: &Sources, only: &[String]) -> Vec<Component> {
    sources.loader.outline().into_iter().filter(|it| only.is_empty() || only.contains(&it.name)).collect()
}

pub(crate) async fn check_offline(sources: &mut Sources, planning: &PlanFlags) -> Result<Plan, Failure> {
    let site = Site::Offline(Facts::assumed(None, None));
    let plan = sources.draft(&site).await?.check(&site, planning.options()).await?;
    if fails(&plan.findings, planning.threshold()) { Err(Failure::of_input(plan.findings.clone())) } else { Ok(plan) }
}

/// These components and all that they need, each after its needs.
pub(crate) fn with_needs<'a>(all: &'a [Component], names: &[&str]) -> Vec<&'a Component> {
    fn add<'a>(all: &'a [Component], name: &str, seen: &mut Vec<&'a str>, order: &mut Vec<&'a Component>) {
        let Some(component) = all.iter().find(|it| it.name == name && !seen.contains(&name)) else { return };
        seen.push(&component.name);
        component.needs.iter().for_each(|need| add(all, &need.value, seen, order));
        order.push(component);
    }
    let (mut seen, mut order) = (Vec::new(), Vec::new());
    names.iter().for_each(|name| add(all, name, &mut seen, &mut order));
    order
}

/// `timeout` is for a component without one of its own.
pub(crate) async fn run_one(
    sources: &mut Sources,
    component: &Component,
    timeout: Duration,
    printer: &Printer,
) -> Result<(), Failure> {
    let (name, timeout) = (&component.name, component.timeout.unwrap_or(timeout));
    let external = sources.external(name, bringup_external::of_component)?;
    let outputs = interruptible(async { Ok(work_on(external, name, timeout, printer).await?) }).await?;
    Ok(outputs.map_or(Ok(()), |outputs| sources.loader.supply_outputs(name, outputs))?)
}

/// One after the other, up to the first that fails.
pub(crate) async fn run(
    sources: &mut Sources,
    order: &[&Component],
    timeout: Duration,
    printer: &Printer,
) -> Result<(), Failure> {
    let (started, names) = (Instant::now(), order.iter().map(|it| &it.name).collect::<Vec<_>>());
    printer.event("started", json!({"context": null, "server": null, "components": names, "objects": 0}));
    let tell = |component: &Component, status: Status| {
        let done = usize::from(status == Status::Ready);
        let (name, fields) =
            shapes::event(&Event::Component { component: component.name.clone(), status, done, total: 1 });
        printer.event(name, fields);
    };
    let (mut failure, mut summary) = (None, Summary::default());
    for component in order {
        if failure.is_some() {
            tell(component, Status::HeldBack);
            summary.held_back.insert(component.name.clone(), Vec::new());
            continue;
        }
        tell(component, Status::Working);
        failure = run_one(sources, component, timeout, printer).await.err();
        let findings = failure.iter().flat_map(|it| it.findings.clone());
        findings.for_each(|finding| printer.aside(&finding.in_component(&component.name)));
        tell(component, if failure.is_some() { Status::Failed } else { Status::Ready });
    }
    let exit = failure.map(|it| it.exit);
    let outcome = match exit {
        None => format!("Done with {}", count(order.len(), "component")),
        Some(Exit::Interrupted) => "Interrupted".to_owned(),
        Some(_) => "Failed".to_owned(),
    };
    printer.say(&format!("{outcome} after {:.1}s", started.elapsed().as_secs_f64()));
    printer.event("finished", shapes::report(&summary, exit.map_or(0, |exit| exit as u8)));
    exit.map_or(Ok(()), |exit| Err(Failure::told(exit)))
}
