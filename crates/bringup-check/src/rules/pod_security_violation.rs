use bringup_model::{Json, kinds};
use serde_json::json;

use super::Check;
use crate::findings::Findings;
use crate::forecast::Forecast;
use crate::pod_security::{ENFORCE, Level, Standard};

bringup_model::rule! {
    /// A pod is more privileged than its namespace's Pod Security level allows.
    ///
    /// ## Why it matters
    /// The level is enforced on pods alone. The DaemonSet or Deployment is accepted, and never gets a pod. GPU drivers,
    /// device plugins and NFD's worker need `privileged`. A cluster can also set a level for namespaces without the
    /// label, which only a dry run shows.
    ///
    /// ## What to do
    /// Tighten the pod, or lower the namespace's `pod-security.kubernetes.io/enforce` label. bringup never lowers it for you.
    pub POD_SECURITY_VIOLATION = "pod-security-violation"
}

pub(super) static CHECK: Check = Check::new(check);

fn check(forecast: &Forecast, findings: &mut Findings) {
    let version = forecast.plan.facts.version();
    for workload in forecast.written_pods().filter(|it| !it.is_admitted) {
        let namespace = workload.item.namespace().unwrap_or_default();
        let Some(standard) = Standard::enforced_by(forecast.labels_of(Some(namespace)), version) else { continue };
        let violations = standard.judge(&workload.pod);
        let Some(gravest) = violations.iter().min_by_key(|it| it.level) else { continue };
        let needed = if gravest.level == Level::Baseline { Level::Privileged } else { Level::Baseline };
        let mut reasons: Vec<_> = violations.iter().map(|it| it.reason.as_str()).collect();
        reasons.sort_unstable();
        reasons.dedup();
        let message = format!(
            "the pods of {} violate the PodSecurity level `{}`, which the namespace `{namespace}` enforces",
            workload.item.key, standard.level
        );
        let finding = POD_SECURITY_VIOLATION
            .error(message)
            .note(format!("it forbids: {}", reasons.join("; ")))
            .help(format!("tighten the pod's securityContext, or label the namespace `{ENFORCE}={needed}`"));
        findings.add_by_cause(
            format!("{namespace} {reasons:?}"),
            workload.id,
            workload.path(&gravest.path),
            workload.downgrade_if_uncertain(finding),
        );
    }
    for (id, item) in forecast.written() {
        let operands = forecast.plan.knowledge.kind(&item.key.kind).and_then(|it| it.operand_pods.as_ref());
        if !operands.is_some_and(|it| it.privileged.as_ref().is_some_and(|when| when.holds(&item.body))) {
            continue;
        }
        for namespace in forecast.plan.operand_namespaces(item) {
            let standard = Standard::enforced_by(forecast.labels_of(Some(&namespace)), version);
            let Some(Standard { level, .. }) = standard.filter(|it| it.level > Level::Privileged) else { continue };
            let labels = json!({ENFORCE: Level::Privileged.to_string()});
            let finding = POD_SECURITY_VIOLATION
                .error(format!("{} starts privileged pods in the namespace `{namespace}`, which enforces the PodSecurity level `{level}`", item.key))
                .help(format!("label the namespace `{ENFORCE}=privileged`"))
                .manifest(&json!({"apiVersion": "v1", "kind": kinds::NAMESPACE.kind, "metadata": {"name": namespace, "labels": labels}}));
            findings.add_by_cause(namespace, id, "", finding);
        }
    }
}
