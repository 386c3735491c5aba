use bringup_model::{FieldPath, Finding, Json, ObjectKey, Quantity, kinds, quoted_list};
use bringup_plan::resources::{self, Amounts, add, amounts};
use bringup_plan::{Change, ItemId, PodTemplate};
use serde_json::Value;

use super::Check;
use super::rollout_deadlock::needs_spare_pod;
use crate::admitted::{Workload, sent_pod};
use crate::findings::Findings;
use crate::forecast::Forecast;
use crate::{limit_range, quota};

bringup_model::rule! {
    /// The stack needs more than a ResourceQuota has left.
    ///
    /// ## Why it matters
    /// Each object passes a dry run on its own, but together they exceed the quota. The last pods are refused with
    /// "exceeded quota", and their workload never becomes ready. bringup's total includes Jobs and the extra pod of a
    /// rolling update.
    ///
    /// ## What to do
    /// Request fewer resources, or have the quota raised. bringup never raises a quota.
    pub QUOTA_EXCEEDED = "quota-exceeded"
}

pub(super) static CHECK: Check = Check::new(check);

/// What one item takes of a quota, and what it gives back.
struct Charge {
    id: ItemId,
    takes: Amounts,
    frees: Amounts,
}

fn times(usage: &Amounts, count: u64) -> Amounts {
    let mut sum = Amounts::new();
    add(&mut sum, usage, count);
    sum
}

/// The spec of the pods that the workload has now. What admission adds to the new pod, it has added to those.
fn former_spec(forecast: &Forecast, workload: &Workload, live: PodTemplate) -> Value {
    let (given, admitted) = (workload.template.spec, workload.spec());
    let mut spec = sent_pod(live)["spec"].take();
    resources::default_pod(&mut spec);
    for range in forecast.plan.facts.store.list(&kinds::LIMIT_RANGE, workload.item.namespace()) {
        limit_range::apply_defaults(range, &mut spec);
    }
    for field in ["overhead", "priorityClassName"] {
        if admitted.has(field) && !given.has(field) && !spec.has(field) {
            spec[field] = admitted[field].clone();
        }
    }
    for list in resources::CONTAINER_LISTS {
        let is_injected = |it: &&Value| given.items(list).iter().all(|own| own["name"] != it["name"]);
        spec[list] = spec.items(list).iter().chain(admitted.items(list).iter().filter(is_injected)).cloned().collect();
    }
    spec
}

fn pods_charge(forecast: &Forecast, quota: &Value, workload: &Workload) -> Charge {
    let usage = |spec: &Value| if quota::covers_pod(quota, spec) { quota::pod_usage(spec) } else { Amounts::new() };
    let former = |live: PodTemplate| {
        let spec = former_spec(forecast, workload, live);
        let count = ["status.replicas", "status.currentNumberScheduled"].iter().find_map(|it| live.owner.number(it));
        times(&usage(&spec), count.unwrap_or(i64::from(live.owner["kind"] == "Pod")).unsigned_abs())
    };
    let count = if workload.template.starts_pods() { workload.replicas } else { 0 };
    Charge {
        id: workload.id,
        takes: times(&usage(workload.spec()), count),
        frees: workload.live.filter(|live| live.spec.is_object()).map(former).unwrap_or_default(),
    }
}

/// Of the stack's objects, only claims are sure to come after a quota that the stack itself creates.
fn object_charges(forecast: &Forecast, quota: &Value, is_live: bool) -> Vec<Charge> {
    let plan = forecast.plan;
    let mut charges = Vec::new();
    for (id, item) in forecast
        .written()
        .filter(|(_, it)| it.namespace() == quota.namespace() && it.hook().is_none() && !it.is(&kinds::POD))
    {
        let Some(resource) = item.resource.as_ref() else { continue };
        let mut charge = Charge { id, takes: Amounts::new(), frees: Amounts::new() };
        if is_live || item.is(&kinds::CLAIM) {
            charge.takes = quota::object_usage(resource, &item.body);
            charge.frees = plan.live(item).map(|live| quota::object_usage(resource, live)).unwrap_or_default();
        }
        if let Some(claims) = plan.apis.preferred(&kinds::CLAIM).filter(|_| item.change == Change::Create) {
            let replicas = forecast.workload(id).map_or(0, |it| it.replicas);
            for claim in item.items("spec.volumeClaimTemplates") {
                add(&mut charge.takes, &quota::object_usage(claims, claim), replicas);
            }
        }
        charges.push(charge);
    }
    charges
}

/// What is in use before the install. A quota that is still to come counts the workloads that the stack has there already.
fn in_use(forecast: &Forecast, quota: &Value, live: Option<&Value>) -> Amounts {
    if let Some(live) = live {
        return amounts(live.at("status.used"));
    }
    let mut used = Amounts::new();
    for workload in forecast
        .workloads
        .iter()
        .filter(|it| it.item.namespace() == quota.namespace() && !it.template.runs_to_completion())
    {
        add(&mut used, &pods_charge(forecast, quota, workload).frees, 1);
    }
    used
}

fn check(forecast: &Forecast, findings: &mut Findings) {
    for quota in forecast.objects(&kinds::RESOURCE_QUOTA, None).into_iter().filter(|it| it.has("spec.hard")) {
        let live = forecast.plan.facts.store.get(&ObjectKey::of(quota));
        let residents = || forecast.written_workloads().filter(|it| it.item.namespace() == quota.namespace());
        let lasting = residents().filter(|it| !it.template.runs_to_completion());
        let mut charges: Vec<_> = lasting.map(|it| pods_charge(forecast, quota, it)).collect();
        if !quota::is_scoped(quota) {
            charges.extend(object_charges(forecast, quota, live.is_some()));
        }
        let (before, mut more) = (in_use(forecast, quota, live), Amounts::new());
        for charge in &charges {
            add(&mut more, &charge.takes, 1);
            for (name, amount) in &charge.frees {
                let net = more.entry(name.clone()).or_default();
                *net = *net - *amount;
            }
        }
        if let Some(name) = quota::exceeded(quota, &before, &more).first() {
            let share = |charge: &Charge| {
                charge.takes.get(name).copied().unwrap_or_default()
                    - charge.frees.get(name).copied().unwrap_or_default()
            };
            let mut takers: Vec<_> = charges.iter().filter(|it| share(it) > Quantity::ZERO).collect();
            takers.sort_by_key(|it| std::cmp::Reverse(share(it)));
            let shares = takers.iter().map(|it| format!("{}: {}", forecast.plan.items[it.id].key, share(it)));
            let finding = finding(quota, "the stack", &before, &more)
                .note(format!("`{name}` is requested by {}", quoted_list(shares)));
            if let Some(largest) = takers.first() {
                add_at(forecast, findings, largest.id, quota, finding);
            }
            continue;
        }
        let mut after = before.clone();
        add(&mut after, &more, 1);
        for workload in
            residents().filter(|it| it.is_due && quota::covers_pod(quota, it.spec()) && !it.precedes(forecast, quota))
        {
            let key = &workload.item.key;
            let is_last = workload.item.events.iter().any(|it| it.follows_objects());
            let (who, used) = if workload.template.runs_to_completion() {
                (key.to_string(), if is_last { &after } else { &before })
            } else if needs_spare_pod(workload) {
                (format!("the extra pod of the rolling update of {key} (maxSurge)"), &before)
            } else {
                continue;
            };
            let usage = quota::pod_usage(workload.spec());
            if !quota::exceeded(quota, used, &usage).is_empty() {
                add_at(forecast, findings, workload.id, quota, finding(quota, &who, used, &usage));
            }
        }
    }
}

fn finding(quota: &Value, who: &str, used: &Amounts, more: &Amounts) -> Finding {
    let (names, caps) = (quota::exceeded(quota, used, more), amounts(quota.at("spec.hard")));
    let mut finding = QUOTA_EXCEEDED.error(format!(
        "{who} needs more {} than {} has left",
        quoted_list(&names),
        ObjectKey::of(quota)
    ));
    for name in &names {
        let [requested, used, limited] = [more, used, &caps].map(|it| it.get(name).copied().unwrap_or_default());
        finding = finding
            .note(format!("exceeded quota for `{name}`: requested {requested}, used {used}, limited to {limited}"));
    }
    finding.help("request fewer resources, or ask an administrator to raise the quota")
}

fn add_at(forecast: &Forecast, findings: &mut Findings, id: ItemId, quota: &Value, finding: Finding) {
    let item = &forecast.plan.items[id];
    let path = if item.has("spec.replicas") { "spec.replicas".into() } else { FieldPath::default() };

    findings.add_by_cause(ObjectKey::of(quota).to_string(), id, path, forecast.downgrade_if_uncertain(id, finding));
}
