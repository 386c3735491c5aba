//! Facts about nodes, and the constraints that they are held against.

use std::cmp::Ordering;

use bringup_knowledge::Knowledge;
use bringup_model::{Json, glob};
use serde_json::Value;

fn numbers(text: &str) -> Vec<u64> {
    let numeric =
        text.trim_start_matches('v').split(|c: char| !c.is_ascii_digit() && c != '.').next().unwrap_or_default();
    numeric.split('.').map_while(|part| part.parse().ok()).collect()
}

/// Commas join terms that must all hold, and `||` alternatives. Versions are compared at the lower precision of the two.
/// `None` if the constraint can't be read.
pub(crate) fn meets(key: &str, actual: &str, constraint: &str) -> Option<bool> {
    let is_name = key == "os" || key == "gpuModel";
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

/// What a node tells for a key of a stack's `requires`.
pub(crate) fn fact_of(knowledge: &Knowledge, key: &str, node: &Value) -> Option<String> {
    let labelled = knowledge.node_fact(key, node).map(str::to_owned);
    let image = node.text("status.nodeInfo.osImage");
    match key {
        "os" => {
            let is_new = |name: &&str| image.is_none_or(|image| !image.to_lowercase().starts_with(&format!("{name} ")));
            let names: Vec<_> = [labelled.as_deref().filter(is_new), image].into_iter().flatten().collect();
            (!names.is_empty()).then(|| names.join(" "))
        }
        "osVersion" => labelled.or_else(|| Some(image?.split(' ').find(|word| !numbers(word).is_empty())?.to_owned())),
        "kernel" => node.text("status.nodeInfo.kernelVersion").map(str::to_owned),
        "containerd" => {
            node.text("status.nodeInfo.containerRuntimeVersion")?.strip_prefix("containerd://").map(str::to_owned)
        }
        "gpuCount" => knowledge.gpu_count(node),
        _ => labelled,
    }
}

/// The release of a node's system, without its patch number.
pub(crate) fn os_release(knowledge: &Knowledge, node: &Value) -> Option<String> {
    Some(fact_of(knowledge, "osVersion", node)?.split('.').take(2).collect::<Vec<_>>().join("."))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn versions_are_compared_at_the_lower_precision() {
        let verdicts = ["<= 1.32", "> 1.32", "1.32", ">= 1.30, < 1.32", "1.31 || 1.32.4", "!= 1.32", "*-gke.*"]
            .map(|it| meets("kubernetes", "v1.32.4-gke.1", it));
        assert_eq!(verdicts, [true, false, true, false, true, false, true].map(Some));
        assert_eq!(meets("kubernetes", "1.32", ">= new"), None);
    }

    #[test]
    fn a_name_matches_whole_words() {
        let verdicts = ["h100", "H100 80GB", "h10", "!= a100"].map(|it| meets("gpuModel", "NVIDIA-H100-80GB-HBM3", it));
        assert_eq!(verdicts, [true, true, false, true].map(Some));
    }
}
