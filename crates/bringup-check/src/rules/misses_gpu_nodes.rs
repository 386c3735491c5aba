use std::collections::BTreeMap;

use bringup_model::{FieldPath, Finding, Json, count, quoted_list};
use bringup_plan::ItemId;
use bringup_plan::placement::{Demand, Obstacle, daemon_tolerations, taint_text, toleration_for};
use serde_json::{Value, json};

use super::Check;
use crate::findings::Findings;
use crate::forecast::Forecast;

bringup_model::rule! {
    /// A DaemonSet doesn't tolerate the taints of GPU nodes that it otherwise selects.
    ///
    /// ## Why it matters
    /// The DaemonSet skips those nodes without any event, and still reports ready. If it is NFD's worker, the nodes get
    /// no labels, and the GPU operator finds no GPU. The pods that a ClusterPolicy starts are checked too.
    ///
    /// ## What to do
    /// Add the toleration that is shown. For a DaemonSet that should keep off the GPU nodes, allow this finding.
    pub MISSES_GPU_NODES = "misses-gpu-nodes"
}

pub(super) static CHECK: Check = Check::new(check);

fn check(forecast: &Forecast, findings: &mut Findings) {
    let gpu_nodes = forecast.gpu_nodes();
    for workload in forecast.workloads.iter().filter(|it| it.is_daemon_set()) {
        if let Some(finding) = judge(forecast, workload.id, &workload.sent, &gpu_nodes) {
            findings.add_at(workload.id, workload.path("spec.tolerations"), finding);
        }
    }
    for (id, item) in forecast.plan.items.active() {
        let Some(operands) = forecast.plan.knowledge.kind(&item.key.kind).and_then(|it| it.operand_pods.as_ref())
        else {
            continue;
        };
        let Some(path) = operands.tolerations.as_deref().map(FieldPath::from) else { continue };
        let given =
            Some(path.find(&item.body).items("")).filter(|it| !it.is_empty()).unwrap_or(&operands.default_tolerations);
        let tolerations = [given, &operands.always_tolerates, &daemon_tolerations(&Value::Null)].concat();
        let pod = json!({"spec": {"tolerations": tolerations, "nodeSelector": item.at("spec.nodeSelector")}});
        if let Some(finding) = judge(forecast, id, &pod, &gpu_nodes) {
            findings.add_at(id, path, finding);
        }
    }
}

fn judge(forecast: &Forecast, id: ItemId, pod: &Value, gpu_nodes: &[&Value]) -> Option<Finding> {
    let (item, demand) = (&forecast.plan.items[id], Demand::of(pod));
    let (mut missed, mut taints) = (Vec::new(), BTreeMap::new());
    for node in gpu_nodes {
        let will_have = |key: &str| node.label(key).is_none() && forecast.supplies.iter().any(|it| it.gives_label(key));
        let obstacles = demand.exclusions(node);
        let is_selected = obstacles.iter().all(|obstacle| match obstacle {
            Obstacle::Labels(ways) => ways.iter().any(|unmet| unmet.iter().all(|it| will_have(&it.key))),
            other => matches!(other, Obstacle::Taint(_)),
        });
        let barring = obstacles.iter().filter_map(Obstacle::taint);
        let lasting: Vec<_> =
            barring.filter(|taint| is_selected && !forecast.plan.knowledge.is_passing_taint(taint)).collect();
        missed.extend((!lasting.is_empty()).then(|| node.name()));
        taints.extend(lasting.into_iter().map(|taint| (taint_text(taint), toleration_for(taint))));
    }
    (!missed.is_empty()).then(|| {
        let who = if item.template().is_some() {
            item.key.to_string()
        } else {
            format!("a DaemonSet that {} creates", item.key)
        };
        MISSES_GPU_NODES
            .warning(format!(
                "{who} misses {}: it doesn't tolerate the taint {}",
                count(missed.len(), "GPU node"),
                quoted_list(taints.keys())
            ))
            .note(format!("it gets no pod on {}", quoted_list(missed)))
            .help("add this toleration")
            .manifest(&json!({"tolerations": taints.into_values().collect::<Value>()}))
    })
}
