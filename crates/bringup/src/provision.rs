//! Runs the playbook that makes the cluster, before there is one to connect to.

use bringup_cluster::Access;
use bringup_cluster::rules::no_cluster::NO_CLUSTER;
use bringup_model::{Component, Deferral, Stack};
use bringup_plan::Facts;
use bringup_run::Goal;
use bringup_stack::Playbook;
use bringup_stack::rules::invalid_stack_file::INVALID_STACK_FILE;

use crate::arguments::{InstallFlags, PlanFlags};
use crate::failure::{Failure, fails};
use crate::output::Printer;
use crate::pipeline::{interruptible, work_on};
use crate::prepare::{Site, Sources};

fn suppliers(sources: &Sources) -> impl Iterator<Item = (&str, &Playbook)> {
    sources.loader.playbooks().filter(|(_, playbook)| playbook.kubeconfig.is_some())
}

/// Whether the stack's cluster is a playbook's to name, and the user hasn't named it. The usual kubeconfig is then some
/// other cluster's, for all that anyone knows.
pub(crate) fn withholds_cluster(sources: &Sources, asked: &Access) -> bool {
    asked.kubeconfig.is_none() && suppliers(sources).next().is_some()
}

/// For a command that changes the cluster without running the playbook that supplies it.
pub(crate) fn require_named_cluster(sources: &Sources, asked: &Access) -> Result<(), Failure> {
    let Some((name, playbook)) = suppliers(sources).next().filter(|_| asked.kubeconfig.is_none()) else {
        return Ok(());
    };
    let finding =
        NO_CLUSTER.error(format!("the stack's kubeconfig comes from the playbook `{name}`, which doesn't run now"));
    Err(Failure::cannot_run(
        finding.label(playbook.span.clone(), "").help("name the file that it wrote with `--kubeconfig`"),
    ))
}

/// The way to the cluster: the kubeconfig that a playbook gives, or else the one that was asked for.
pub(crate) async fn access(
    sources: &mut Sources,
    planning: &PlanFlags,
    installing: &InstallFlags,
    asked: Access,
    printer: &Printer,
) -> Result<Access, Failure> {
    let only = planning.options().only;
    let all: Vec<_> = suppliers(sources).map(|(name, playbook)| (name.to_owned(), playbook.span.clone())).collect();
    if let [(_, first), (_, second), ..] = &all[..] {
        let finding = INVALID_STACK_FILE.error("two playbooks supply the kubeconfig, and a stack has one cluster");
        return Err(Failure::of_input(vec![finding.label(second.clone(), "").label(first.clone(), "the first")]));
    }
    let Some((supplier, span)) = all.first().filter(|(name, _)| only.is_empty() || only.contains(name)) else {
        return require_named_cluster(sources, &asked).map(|()| asked);
    };
    let site = Site::Offline(Facts::assumed(None, None));
    let plan = sources.draft(&site).await?.check(&site, planning.options()).await?;
    if fails(&plan.findings, planning.threshold()) {
        return Err(Failure::of_input(plan.findings.clone()));
    }
    let mut order = Vec::new();
    add_with_needs(&plan.stack, supplier, &mut Vec::new(), &mut order)?;
    for Component { name, timeout, .. } in order {
        let (playbook, timeout) =
            (sources.external(name, bringup_external::of_component)?, timeout.unwrap_or(installing.timeouts().step));
        let outputs =
            interruptible(async { Ok(work_on(playbook, name, Goal::Present, timeout, printer).await?) }).await?;
        sources.loader.supply_outputs(name, outputs.unwrap_or_default())?;
    }
    let Some(kubeconfig) = sources.loader.kubeconfig() else {
        let finding = NO_CLUSTER.error(format!("the playbook `{supplier}` gave no path as its kubeconfig"));
        return Err(Failure::of_input(vec![
            finding.label(span.clone(), "").help("give that output a file's path, as text"),
        ]));
    };
    Ok(Access { kubeconfig: Some(kubeconfig.into()), ..asked })
}

fn add_with_needs<'a>(
    stack: &'a Stack,
    name: &'a str,
    seen: &mut Vec<&'a str>,
    order: &mut Vec<&'a Component>,
) -> Result<(), Failure> {
    let find = |name: &str| stack.components.iter().find(|component| component.name == name);
    let is_playbook = |component: &Component| component.deferral.as_ref().is_some_and(Deferral::is_external);
    let Some(component) = find(name).filter(|_| !seen.contains(&name)) else { return Ok(()) };
    seen.push(name);
    for need in &component.needs {
        if find(&need.value).is_some_and(|needed| !is_playbook(needed)) {
            let message = format!("`{name}` must run before there is a cluster, so it can't need `{}`", need.value);
            return Err(Failure::of_input(vec![INVALID_STACK_FILE.error(message).label(need.span.clone(), "")]));
        }
        add_with_needs(stack, &need.value, seen, order)?;
    }
    order.push(component);
    Ok(())
}
