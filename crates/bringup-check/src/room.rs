//! Whether the nodes that take one pod of a workload have room for all of them, and for those of the others.

use std::collections::{BTreeMap, BTreeSet};

use bringup_model::{Finding, Json, Quantity, quoted_list};
use bringup_plan::placement::Demand;
use serde_json::Value;

use super::admitted::Workload;
use super::findings::{Findings, warn_if};
use super::forecast::Forecast;
use super::prospects::{Prospect, summary};
use super::rules::{host_port_clash::HOST_PORT_CLASH, rollout_deadlock, unschedulable_pod::UNSCHEDULABLE_POD};
use super::spread;

/// A workload that fits by itself, with the nodes that it can use.
pub(crate) struct Placed<'w, 'a> {
    pub(crate) workload: &'w Workload<'a>,
    pub(crate) demand: Demand<'w>,
    pub(crate) nodes: Vec<Prospect<'a>>,
}

impl Placed<'_, '_> {
    /// Whether there is room for all replicas. Reports it if not, or if there is none to spare for an update.
    pub(crate) fn fits(&self, forecast: &Forecast, findings: &mut Findings, closed: &[Prospect]) -> bool {
        let (workload, nodes) = (self.workload, self.nodes.iter().map(|it| it.node).collect::<Vec<&Value>>());
        let rooms: Vec<_> = self.nodes.iter().map(|it| self.demand.room(&it.free)).collect();
        let total = rooms.iter().map(|(room, _)| *room).fold(0, u64::saturating_add);
        let (room, limit) = match (self.demand.domains(&nodes), rooms.first()) {
            (Some((domains, key)), _) if domains <= total => {
                (domains, format!("its required pod anti-affinity allows one pod for each `{key}`"))
            }
            (_, Some((_, "hostPort"))) => {
                (total, "a hostPort allows one pod on each node, which then has no free ports".to_owned())
            }
            (_, scarcest) => {
                (total, format!("the nodes have Insufficient {} for more", scarcest.map_or("", |it| it.1)))
            }
        };
        let (room, limit, help) = match spread::limit(forecast, workload, &nodes) {
            Some((most, why)) if most < room.min(workload.replicas) => (
                most,
                why,
                "set `nodeTaintsPolicy: Honor` or `whenUnsatisfiable: ScheduleAnyway`, or run fewer replicas",
            ),
            _ => (room, limit, "run fewer replicas, or add nodes"),
        };
        if room >= workload.replicas {
            rollout_deadlock::check(forecast, findings, workload, room, &limit);
            return true;
        }
        let message = format!(
            "only {room} of the {} replicas of {} can be scheduled: {limit}",
            workload.replicas, workload.item.key
        );
        let finding = Finding { notes: summary(closed), ..UNSCHEDULABLE_POD.error(message) };
        let finding = finding.note("the other replicas will stay Pending (FailedScheduling)").help(help);
        findings.add_at(
            workload.id,
            "spec.replicas",
            workload.downgrade_if_uncertain(warn_if(finding, forecast.other_place(workload))),
        );
        false
    }

    fn node_names(&self) -> BTreeSet<&str> {
        self.nodes.iter().map(|it| it.node.name()).collect()
    }

    /// What all replicas need, where a host port is a resource of which each node has one.
    fn needs(&self) -> BTreeMap<String, Quantity> {
        let ports = self
            .demand
            .ports
            .iter()
            .filter(|it| it.address.is_none())
            .map(|it| (format!("hostPort {it}"), Quantity::whole(1)));
        self.demand
            .requests
            .clone()
            .into_iter()
            .chain(ports)
            .map(|(name, amount)| (name, amount * self.workload.replicas))
            .collect()
    }
}

/// Workloads that can use only a set of nodes must fit into that set together.
pub(crate) fn check_together(forecast: &Forecast, findings: &mut Findings, placed: &[Placed]) {
    let due = placed.iter().filter(|it| it.workload.is_due);
    let due: Vec<_> = due.map(|it| (it, it.node_names(), it.needs())).collect();
    let mut seen = BTreeSet::new();
    for (first, nodes, needs) in &due {
        for resource in needs.keys().filter(|it| seen.insert((nodes, *it))) {
            let sharing: Vec<_> =
                due.iter().filter(|(_, own, needs)| needs.contains_key(resource) && own.is_subset(nodes)).collect();
            let wanted: Quantity = sharing.iter().map(|(.., needs)| needs[resource]).sum();
            let is_port = resource.starts_with("hostPort ");
            let free_on = |node: &Prospect| {
                if is_port { Quantity::whole(1) } else { node.free.get(resource).copied().unwrap_or_default() }
            };
            let free: Quantity = first.nodes.iter().map(free_on).sum();
            if wanted <= free {
                continue;
            }
            let (rule, shortage) = if is_port {
                (&HOST_PORT_CLASH, "no free ports".to_owned())
            } else {
                (&UNSCHEDULABLE_POD, format!("Insufficient {resource}"))
            };
            let names = quoted_list(sharing.iter().map(|(it, ..)| &it.workload.item.key));
            let finding = rule
                .error(format!(
                    "{names} can't all be scheduled: they need {wanted} of {resource}, and their nodes have {free}"
                ))
                .note(format!("some pods will stay Pending (FailedScheduling, {shortage})"))
                .help("lower the resource requests, or add nodes");
            let doubt = sharing.iter().find_map(|(it, ..)| forecast.other_place(it.workload));
            let workload = first.workload;
            findings.add_by_cause(
                resource.clone(),
                workload.id,
                workload.amount_path(resource),
                workload.downgrade_if_uncertain(warn_if(finding, doubt)),
            );
        }
    }
}
