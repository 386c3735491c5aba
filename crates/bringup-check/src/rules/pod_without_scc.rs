use std::collections::BTreeSet;

use bringup_model::{Finding, Json, Severity, kinds, quoted_list};
use bringup_plan::olm::SUBSCRIPTION;
use bringup_plan::scc::{ROLE_PREFIX, SCC, beyond_default, misfits, policy, queries, required};
use bringup_plan::{FactSource, Item, ItemId, Plan, PodTemplate, Presence, Query};
use serde_json::{Value, json};

use super::Check;
use crate::findings::Findings;
use crate::forecast::Forecast;

bringup_model::rule! {
    /// None of the security context constraints (SCCs) available to a pod's service account allows the pod.
    ///
    /// ## Why it matters
    /// OpenShift gives every pod `restricted-v2`, which allows no host access and no fixed user ID. The Deployment or
    /// DaemonSet is accepted, and its pods are then refused. An administrator's own dry run passes, because it uses the
    /// administrator's SCCs.
    ///
    /// ## What to do
    /// Remove what the pod doesn't need: without `runAsUser` and `fsGroup`, OpenShift assigns them. Otherwise grant an SCC
    /// that fits, with the binding that is shown. bringup never grants one by itself.
    pub POD_WITHOUT_SCC = "pod-without-scc"
}

pub(super) static CHECK: Check = Check::new(check).also_for_render();

fn check(forecast: &Forecast, findings: &mut Findings) {
    let plan = forecast.plan;
    let written = plan.items.workloads().filter(|(_, item, _)| item.is_written());
    findings.extend(written.filter_map(|(_, item, template)| judge(plan, item, template)));
}

fn judge(plan: &Plan, item: &Item, template: PodTemplate) -> Option<Finding> {
    let key = kinds::NAMESPACE.named(None, item.namespace()?);
    let shipped = plan.items.with_key(&key).next().map(|(_, namespace)| &namespace.body);
    let mut namespace = json!({"metadata": {"labels": {}, "annotations": {}}});
    for source in plan.facts.store.get(&key).into_iter().chain(shipped) {
        for map in ["labels", "annotations"] {
            source["metadata"].entries(map).for_each(|(key, value)| namespace["metadata"][map][key] = value.clone());
        }
    }
    let policy = policy(&plan.facts, &plan.knowledge)?;
    let needs = beyond_default(item, policy, &namespace);
    let first = needs.first()?;
    let sccs: Vec<&Value> = plan.shipped_and_live(&SCC).map(|(_, scc)| scc).collect();
    let admits = |scc: &&&Value| misfits(template, scc, &namespace).is_empty();
    let is_read = plan.facts.store.list(&SCC, None).next().is_some();
    let granted: BTreeSet<&str> = plan.scc_grants(item, template).iter().map(|grant| grant.scc).collect();
    let may_admit = |name: &&str| match sccs.iter().find(|scc| scc.name() == *name) {
        Some(scc) => admits(&scc),
        None => *name == "*" || !is_read,
    };
    let is_tried = |name: &&&str| **name == "*" || required(template).is_none_or(|required| required == **name);
    if granted.iter().filter(is_tried).any(may_admit) {
        return None;
    }

    let account = template.service_account();
    let mut asked: Vec<&str> = needs.iter().map(|misfit| misfit.what.as_str()).collect();
    asked.sort_unstable();
    asked.dedup();
    let doubt = doubt(plan, item, template, is_read);
    let message = format!("no SCC that the service account `{account}` may use admits the pods of {}", item.key);
    let mut finding = POD_WITHOUT_SCC
        .finding(if doubt.is_some() { Severity::Warning } else { Severity::Error }, message)
        .at(item, &first.path, "")
        .note(format!("the pods ask for {}", asked.join(", ")));
    finding
        .notes
        .extend((!granted.is_empty()).then(|| format!("the service account may use {}", quoted_list(&granted))));
    finding.notes.extend(doubt.map(str::to_owned));
    let fitting = policy
        .stock
        .iter()
        .filter(|name| is_tried(&&name.as_str()))
        .find(|name| sccs.iter().filter(admits).any(|scc| scc.name() == *name));
    Some(match fitting {
        Some(scc) => finding
            .help(format!("remove those settings from the pod, or grant `{scc}` with this binding"))
            .manifest(&binding(scc, account, &key.name)),
        None => finding.help(format!(
            "remove those settings, or bind the ClusterRole `{ROLE_PREFIX}NAME` of an SCC that allows them"
        )),
    })
}

/// Why the pods may be admitted all the same.
fn doubt(plan: &Plan, item: &Item, template: PodTemplate, is_read: bool) -> Option<&'static str> {
    let store = &plan.facts.store;
    let is_new = matches!(plan.facts.namespace(item.namespace()?), Presence::Absent);
    let is_covered =
        |query: Query| store.covers(&query.kind, query.namespace.as_deref()) || is_new && query.namespace.is_some();
    let manages_sccs = |rule: &&Value| rule.texts("apiGroups").any(|group| group == SCC.group || group == "*");
    let may_grant = |(id, other): (ItemId, &Item)| {
        other.is(&SUBSCRIPTION) || other.key != item.key && plan.grants.rules(&plan.items, id).iter().any(manages_sccs)
    };
    if plan.facts.source != FactSource::Live || !is_read || !queries(item.namespace()).all(is_covered) {
        Some("the cluster's own SCCs and grants weren't read")
    } else if plan.items.active().any(may_grant) {
        Some("an operator or a Job in the stack may still grant an SCC")
    } else {
        (!template.starts_pods()).then_some("the install itself starts none of these pods")
    }
}

fn binding(scc: &str, account: &str, namespace: &str) -> Value {
    json!({
        "apiVersion": "rbac.authorization.k8s.io/v1",
        "kind": "RoleBinding",
        "metadata": {"name": format!("{account}-scc-{scc}"), "namespace": namespace},
        "roleRef": {"apiGroup": "rbac.authorization.k8s.io", "kind": "ClusterRole", "name": format!("{ROLE_PREFIX}{scc}")},
        "subjects": [{"kind": "ServiceAccount", "name": account, "namespace": namespace}],
    })
}
