//! Runs the playbook that makes the cluster, before there is one to connect to.

use bringup_cluster::Access;
use bringup_cluster::rules::no_cluster::NO_CLUSTER;
use bringup_model::Component;
use bringup_stack::Playbook;
use bringup_stack::rules::invalid_stack_file::INVALID_STACK_FILE;

use crate::arguments::{InstallFlags, PlanFlags};
use crate::failure::Failure;
use crate::output::Printer;
use crate::prepare::Sources;
use crate::standalone::{check_offline, run_one, with_needs};

pub(crate) fn suppliers(sources: &Sources) -> impl Iterator<Item = (&str, &Playbook)> {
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
        let finding =
            INVALID_STACK_FILE.error("two playbooks supply a kubeconfig, but a stack can have only one cluster");
        return Err(Failure::of_input(vec![finding.label(second.clone(), "").label(first.clone(), "the first")]));
    }
    let Some((supplier, span)) = all.first().filter(|(name, _)| only.is_empty() || only.contains(name)) else {
        return require_named_cluster(sources, &asked).map(|()| asked);
    };
    let plan = check_offline(sources, planning).await?;
    let order = with_needs(&plan.stack.components, &[supplier]);
    for Component { name, needs, .. } in &order {
        if let Some(need) = needs.iter().find(|need| order.iter().any(|it| it.name == need.value && !it.is_external)) {
            let message = format!("`{name}` must run before there is a cluster, so it can't need `{}`", need.value);
            return Err(Failure::of_input(vec![INVALID_STACK_FILE.error(message).label(need.span.clone(), "")]));
        }
    }
    for component in order {
        run_one(sources, component, installing.timeouts().step, printer).await?;
    }
    let Some(kubeconfig) = sources.loader.kubeconfig() else {
        let finding = NO_CLUSTER.error(format!("the playbook `{supplier}` gave no path as its kubeconfig"));
        return Err(Failure::of_input(vec![
            finding.label(span.clone(), "").help("give that output a file's path, as text"),
        ]));
    };
    Ok(Access { kubeconfig: Some(kubeconfig.into()), ..asked })
}
