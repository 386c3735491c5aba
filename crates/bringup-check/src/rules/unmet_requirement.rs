use std::cmp::Ordering;
use std::collections::BTreeMap;

use bringup_model::{Json, glob, quoted_list};
use serde_json::Value;

use super::Check;
use super::not_checked::NOT_CHECKED;
use crate::findings::{Findings, warn_if};
use crate::forecast::Forecast;

bringup_model::rule! {
    /// The cluster is not what the stack's `requires` says that it must be.
    ///
    /// ## Why it matters
    /// A driver that is built for one system and kernel fails on another, a quarter of an hour into the install. The
    /// system, kernel and GPU model are those of each GPU node, or of all nodes while none is known to have a GPU. The
    /// GPU count is the whole cluster's, and is judged once every GPU node tells its own.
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

fn numbers(text: &str) -> Vec<u64> {
    let numeric =
        text.trim_start_matches('v').split(|c: char| !c.is_ascii_digit() && c != '.').next().unwrap_or_default();
    numeric.split('.').map_while(|part| part.parse().ok()).collect()
}

/// Commas join terms that must all hold, and `||` alternatives. Versions are compared at the lower precision of the two.
/// `None` if the constraint can't be read.
fn meets(actual: &str, constraint: &str, is_name: bool) -> Option<bool> {
    let term = |term: &str| {
        let (operator, wanted) = term.split_at(term.find(|c: char| !"<>=! ".contains(c))?);
        let (ours, theirs, wanted) = (numbers(actual), numbers(wanted), wanted.trim().to_lowercase());
        let order = (!theirs.is_empty() && !ours.is_empty())
            .then(|| ours.iter().zip(&theirs).map(|(a, b)| a.cmp(b)).find(|it| it.is_ne()).unwrap_or(Ordering::Equal));
        let is_equal = || match wanted.trim_start_matches('v').chars().all(|c| c.is_ascii_digit() || c == '.') {
            _ if is_name => glob(
                &format!("*-{}-*", wanted.replace(' ', "-")),
                &format!("-{}-", actual.to_lowercase().replace([' ', '_'], "-")),
            ),
            true => order == Some(Ordering::Equal),
            false => glob(&wanted, &actual.to_lowercase()),
        };
        Some(match operator.trim() {
            "" | "=" | "==" => is_equal(),
            "!=" => !is_equal(),
            ">=" => order?.is_ge(),
            "<=" => order?.is_le(),
            ">" => order?.is_gt(),
            "<" => order?.is_lt(),
            _ => return None,
        })
    };
    let all = |terms: &str| terms.split(',').map(term).try_fold(true, |all, one| Some(one? && all));
    constraint.split("||").map(all).try_fold(false, |any, one| Some(one? || any))
}

fn fact_of(forecast: &Forecast, key: &str, node: &Value) -> Option<String> {
    let labelled = forecast.plan.knowledge.node_fact(key, node).map(str::to_owned);
    let image = node.text("status.nodeInfo.osImage");
    match key {
        "os" => Some([labelled.as_deref(), image].into_iter().flatten().collect::<Vec<_>>().join(" "))
            .filter(|it| !it.is_empty()),
        "osVersion" => labelled.or_else(|| Some(image?.split(' ').find(|word| !numbers(word).is_empty())?.to_owned())),
        "kernel" => node.text("status.nodeInfo.kernelVersion").map(str::to_owned),
        "gpuCount" => forecast.plan.knowledge.gpu_count(node),
        _ => labelled,
    }
}

fn check(forecast: &Forecast, findings: &mut Findings) {
    let gpu_nodes = forecast.gpu_nodes();
    let nodes = if gpu_nodes.is_empty() { &forecast.nodes } else { &gpu_nodes };
    for (key, constraint) in &forecast.plan.stack.requires {
        let mut facts: BTreeMap<String, Vec<&str>> = BTreeMap::new();
        if key == "kubernetes" {
            facts.insert(forecast.plan.facts.kube_version.clone(), Vec::new());
        }
        for (node, fact) in nodes.iter().filter_map(|node| Some((node, fact_of(forecast, key, node)?))) {
            facts.entry(fact).or_default().push(node.name());
        }
        if key == "gpuCount" {
            let mut counts = nodes.iter().map(|node| fact_of(forecast, key, node)?.parse::<u64>().ok());
            let total =
                counts.try_fold(0, |sum, count| Some(u64::saturating_add(sum, count?))).filter(|_| !nodes.is_empty());
            facts = total.map(|total| (total.to_string(), Vec::new())).into_iter().collect();
        }
        let (wanted, is_name) = (&constraint.value, key == "os" || key == "gpuModel");
        let finding = if meets("1", wanted, is_name).is_none() {
            UNMET_REQUIREMENT
                .error(format!("`{wanted}` is no constraint"))
                .help("write a value, or `>=`, `<=`, `>`, `<`, `==` or `!=` and a version")
        } else if facts.is_empty() {
            NOT_CHECKED.note(format!("no node tells its `{key}` yet, so `{wanted}` wasn't checked"))
        } else {
            let Some((fact, names)) = facts.iter().find(|(fact, _)| meets(fact, wanted, is_name) == Some(false)) else {
                continue;
            };
            let holder =
                if names.is_empty() { "the cluster".to_owned() } else { format!("the node {}", quoted_list(names)) };
            let doubt = (key == "gpuCount" || gpu_nodes.is_empty() && key != "kubernetes")
                .then(|| forecast.autoscaler())
                .flatten();
            warn_if(
                UNMET_REQUIREMENT
                    .error(format!("the stack requires `{key}` to be `{wanted}`, but {holder} has `{fact}`"))
                    .help("use a stack that was made for this cluster, or widen the requirement"),
                doubt,
            )
        };
        findings.add(finding.label(constraint.span.clone(), ""));
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn versions_are_compared_at_the_lower_precision() {
        let verdicts = ["<= 1.32", "> 1.32", "1.32", ">= 1.30, < 1.32", "1.31 || 1.32.4", "!= 1.32", "*-gke.*"]
            .map(|it| meets("v1.32.4-gke.1", it, false));
        assert_eq!(verdicts, [true, false, true, false, true, false, true].map(Some));
        assert_eq!(meets("1.32", ">= new", false), None);
    }

    #[test]
    fn a_name_matches_whole_words() {
        let verdicts = ["h100", "H100 80GB", "h10", "!= a100"].map(|it| meets("NVIDIA-H100-80GB-HBM3", it, true));
        assert_eq!(verdicts, [true, true, false, true].map(Some));
    }
}
