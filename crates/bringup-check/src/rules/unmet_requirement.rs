use std::collections::BTreeMap;

use bringup_model::{Json, quoted_list};

use super::Check;
use super::not_checked::NOT_CHECKED;
use crate::constraint::{fact_of, meets};
use crate::findings::{Findings, warn_if};
use crate::forecast::Forecast;

bringup_model::rule! {
    /// The cluster doesn't meet the stack's `requires`.
    ///
    /// ## Why it matters
    /// A driver that is built for one OS and kernel fails on another, late in the install. The OS, kernel and GPU model
    /// are checked on each GPU node, or on all nodes if none is known to have a GPU. The GPU count is the total for the
    /// cluster.
    ///
    /// ## What to do
    /// Use a stack that was made for this cluster, or widen the requirement.
    ///
    /// ```yaml
    /// requires: {kubernetes: ">= 1.32, < 1.36", os: ubuntu, osVersion: "24.04", kernel: ">= 6.8", gpuModel: h100, gpuCount: ">= 16"}
    /// ```
    pub UNMET_REQUIREMENT = "unmet-requirement"
}

pub(super) static CHECK: Check = Check::new(check);

fn check(forecast: &Forecast, findings: &mut Findings) {
    let gpu_nodes = forecast.gpu_nodes();
    let nodes = if gpu_nodes.is_empty() { &forecast.nodes } else { &gpu_nodes };
    for (key, constraint) in &forecast.plan.stack.requires {
        let mut facts: BTreeMap<String, Vec<&str>> = BTreeMap::new();
        if key == "kubernetes" {
            facts.insert(forecast.plan.facts.kube_version.clone(), Vec::new());
        }
        for (node, fact) in nodes.iter().filter_map(|node| Some((node, fact_of(&forecast.plan.knowledge, key, node)?)))
        {
            facts.entry(fact).or_default().push(node.name());
        }
        if key == "gpuCount" {
            let mut counts = nodes.iter().map(|node| fact_of(&forecast.plan.knowledge, key, node)?.parse::<u64>().ok());
            let total =
                counts.try_fold(0, |sum, count| Some(u64::saturating_add(sum, count?))).filter(|_| !nodes.is_empty());
            facts = total.map(|total| (total.to_string(), Vec::new())).into_iter().collect();
        }
        let wanted = &constraint.value;
        let finding = if meets(key, "1", wanted).is_none() {
            UNMET_REQUIREMENT
                .error(format!("`{wanted}` is not a valid constraint"))
                .help("write a value, or `>=`, `<=`, `>`, `<`, `==` or `!=` and a version")
        } else if facts.is_empty() {
            NOT_CHECKED.note(format!("no node reports its `{key}` yet, so `{wanted}` wasn't checked"))
        } else {
            let Some((fact, names)) = facts.iter().find(|(fact, _)| meets(key, fact, wanted) == Some(false)) else {
                continue;
            };
            let holder = match names.len() {
                0 => "the cluster has".to_owned(),
                1 => format!("the node {} has", quoted_list(names)),
                _ => format!("the nodes {} have", quoted_list(names)),
            };
            let help = match key.as_str() {
                "os" => {
                    "the driver's settings depend on it, so run `bringup init` again with the nodes' `--os` and with `--force`, and repeat your edits"
                }
                _ => "use a stack that was made for this cluster, or widen the requirement",
            };
            let doubt = (key == "gpuCount" || gpu_nodes.is_empty() && key != "kubernetes")
                .then(|| forecast.autoscaler())
                .flatten();
            warn_if(
                UNMET_REQUIREMENT
                    .error(format!("the stack requires `{key}` to be `{wanted}`, but {holder} `{fact}`"))
                    .help(help),
                doubt,
            )
        };
        findings.add(finding.label(constraint.span.clone(), ""));
    }
}
