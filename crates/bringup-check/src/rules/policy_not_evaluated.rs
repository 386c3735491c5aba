use std::collections::BTreeSet;

use bringup_model::{GroupKind, Json, ObjectKey, Severity, count, glob, quoted_list};
use bringup_plan::{Item, Query};
use serde_json::{Value, json};

use super::Check;
use crate::findings::Findings;
use crate::forecast::Forecast;
use crate::pod_security::{ENFORCE, Standard};

bringup_model::rule! {
    /// A Kyverno policy or a Gatekeeper constraint is enforced, and some pods couldn't be checked against it.
    ///
    /// ## Why it matters
    /// bringup can test such policies only with a dry run. That isn't possible if the policy or the namespace doesn't
    /// exist yet, or for pods that an operator creates. This is a warning if the pods are privileged or access the
    /// host, which most policies forbid, and otherwise a note.
    ///
    /// ## What to do
    /// Check that the policies exempt the namespaces of the GPU and network operators. Then allow this finding.
    pub POLICY_NOT_EVALUATED = "policy-not-evaluated"
}

pub(super) static CHECK: Check = Check::new(check).reading(wanted);

fn starts_privileged_pods(forecast: &Forecast, item: &Item) -> bool {
    let pods = forecast.plan.knowledge.kind(&item.key.kind).and_then(|facts| facts.operand_pods.as_ref());
    pods.is_some_and(|pods| pods.privileged.is_some())
}

fn kinds<'a>(forecast: &Forecast<'a>) -> BTreeSet<&'a GroupKind> {
    let plan = forecast.plan;
    let all: BTreeSet<_> =
        plan.apis.iter().map(|api| &api.kind).chain(plan.shipped.iter().map(|key| &key.kind)).collect();
    let is_policy = |kind: &&GroupKind| plan.knowledge.enforced_policies.keys().any(|it| glob(it, &kind.to_string()));
    all.into_iter().filter(is_policy).collect()
}

fn wanted(forecast: &Forecast) -> Vec<Query> {
    let has_pods = forecast.written_pods().next().is_some()
        || forecast.written().any(|(_, item)| starts_privileged_pods(forecast, item));
    kinds(forecast).into_iter().filter(|_| has_pods).map(|kind| Query::all(kind, None)).collect()
}

fn check(forecast: &Forecast, findings: &mut Findings) {
    let plan = forecast.plan;
    let is_enforced = |policy: &&Value| {
        let (kind, body) =
            (GroupKind::of(policy).to_string(), json!({"spec": policy.get("spec").unwrap_or(&json!({}))}));
        plan.knowledge.enforced_policies.iter().any(|(pattern, when)| glob(pattern, &kind) && when.holds(&body))
    };
    let all = kinds(forecast).into_iter().flat_map(|kind| forecast.objects(kind, None));
    let policies: Vec<_> = all.filter(is_enforced).collect();
    let covers = |policy: &Value, item: &Item| policy.namespace().is_none_or(|it| Some(it) == item.namespace());
    let baseline = Standard::enforced_by(&json!({ENFORCE: "baseline"}), plan.facts.version());
    let mut unjudged: Vec<(&Item, bool)> = Vec::new();
    for workload in forecast.written_pods().filter(|it| it.is_due) {
        let mut own = policies.iter().filter(|policy| covers(policy, workload.item));
        if own.any(|policy| !workload.is_admitted || forecast.writes(&ObjectKey::of(policy))) {
            unjudged.push((workload.item, baseline.is_some_and(|it| !it.judge(&workload.pod).is_empty())));
        }
    }
    let operated = forecast.written().filter(|(_, item)| starts_privileged_pods(forecast, item));
    unjudged.extend(operated.filter(|(_, item)| policies.iter().any(|it| covers(it, item))).map(|it| (it.1, true)));
    if unjudged.is_empty() {
        return;
    }
    let privileged: BTreeSet<_> = unjudged.iter().filter(|(_, is_so)| *is_so).map(|(item, _)| &item.key).collect();
    let names = quoted_list(policies.iter().map(|policy| ObjectKey::of(policy)));
    let message = format!("the pods of {} weren't checked against {names}", count(unjudged.len(), "object"));
    findings.add(if privileged.is_empty() {
        POLICY_NOT_EVALUATED.finding(Severity::Note, message)
    } else {
        POLICY_NOT_EVALUATED
            .warning(message)
            .note(format!("the pods of {} are privileged or access the host", quoted_list(privileged)))
            .help("check that the policies exempt these pods")
    });
}
