use bringup_model::{ApiError, Json, ObjectKey, Refusal, kinds};
use bringup_plan::{Change, Item, ItemId};

use super::Check;
use super::{
    limit_range_violation::LIMIT_RANGE_VIOLATION, pod_security_violation::POD_SECURITY_VIOLATION,
    quota_exceeded::QUOTA_EXCEEDED, quota_needs_requests::QUOTA_NEEDS_REQUESTS,
};
use crate::findings::{Findings, warn_if};
use crate::forecast::{DryRunPlace, Forecast};
use crate::pod_security::ENFORCE;
use crate::questions::stripped_fields;

bringup_model::rule! {
    /// The API server refused the dry run of an object or of its pod, for a reason that no other finding covers.
    ///
    /// ## Why it matters
    /// The real request will be refused by the same admission webhook or plugin. This is only a warning if the dry run
    /// wasn't exact, for example because the namespace doesn't exist yet.
    ///
    /// ## What to do
    /// Follow the server's message. A managed platform may reserve a namespace such as `kube-system`.
    pub REFUSED_BY_SERVER = "refused-by-server"
}

pub(super) static CHECK: Check = Check::new(check);

/// Runs last, since it reports only what the local rules haven't explained.
fn check(forecast: &Forecast, findings: &mut Findings) {
    for (id, is_pod, refusal) in forecast.answers.refusals() {
        let item = &forecast.plan.items[id];
        let (is_own, is_faithful) =
            (forecast.dry_run_place(item) == DryRunPlace::Own, forecast.is_dry_run_faithful(item));
        let are_quotas_known = forecast.plan.facts.store.covers(&kinds::RESOURCE_QUOTA, item.namespace());
        let (rule, doubt) = match refusal.class() {
            Refusal::PodSecurity if !findings.has(id, &[&POD_SECURITY_VIOLATION]) && has_same_level(forecast, item) => {
                let doubt =
                    "that is the cluster's default for a namespace without the label, unless it exempts this one";
                (&POD_SECURITY_VIOLATION, (!is_own).then(|| doubt.to_owned()))
            }
            Refusal::LimitRange if is_faithful && !findings.has(id, &[&LIMIT_RANGE_VIOLATION]) => {
                (&LIMIT_RANGE_VIOLATION, None)
            }
            Refusal::QuotaNeedsRequests if is_faithful => {
                if findings.has(id, &[&QUOTA_NEEDS_REQUESTS]) {
                    continue;
                }
                (&QUOTA_NEEDS_REQUESTS, None)
            }
            Refusal::QuotaExceeded if is_faithful && !are_quotas_known => (
                &QUOTA_EXCEEDED,
                (item.change != Change::Create)
                    .then(|| "the pods that it replaces may free enough of the quota".to_owned()),
            ),
            Refusal::Webhook(name) if is_own || also_receives(forecast, id, name) => {
                (&REFUSED_BY_SERVER, denial_doubt(forecast, id, is_pod, refusal))
            }
            Refusal::Denied | Refusal::SecurityContextConstraints if is_own => {
                (&REFUSED_BY_SERVER, denial_doubt(forecast, id, is_pod, refusal))
            }
            Refusal::FieldConflict => (
                &REFUSED_BY_SERVER,
                Some("bringup checks who owns the field again just before it applies the object".to_owned()),
            ),
            _ => continue,
        };
        let subject =
            if is_pod && !item.is(&kinds::POD) { format!("the pods of {}", item.key) } else { item.key.to_string() };
        // The server's preamble names the dry run's pod, which no one will ever see.
        let words =
            item.masked(refusal.message.split_once(" is forbidden: ").map_or(refusal.message.as_str(), |it| it.1));
        let finding = warn_if(
            rule.error(format!("the API server forbids {subject}: {words}"))
                .help("change the object as the API server's message says, or ask the owner of that rule"),
            doubt,
        );
        let finding = if is_pod { forecast.downgrade_if_uncertain(id, finding) } else { finding };
        findings.add_by_cause(words, id, "", finding);
    }
}

/// Whether the dry run met the Pod Security level that the pod will meet.
fn has_same_level(forecast: &Forecast, item: &Item) -> bool {
    let live_level = |name: &str| forecast.plan.facts.store.get(&kinds::NAMESPACE.named(None, name))?.label(ENFORCE);

    let level = forecast.labels_of(item.namespace())[ENFORCE].as_str();
    level == forecast.dry_run_namespace(item).and_then(live_level)
        && (level.is_none() || forecast.is_dry_run_faithful(item))
}

fn also_receives(forecast: &Forecast, id: ItemId, name: &str) -> bool {
    let pod = forecast.workload(id).and_then(|it| forecast.pod_request(&it.sent));
    let mut requests = forecast.request(&forecast.plan.items[id]).into_iter().chain(pod);
    requests.any(|request| forecast.webhooks.iter().any(|it| it.webhook.name() == name && it.webhook.receives(request)))
}

fn denial_doubt(forecast: &Forecast, id: ItemId, is_pod: bool, refusal: &ApiError) -> Option<String> {
    let (plan, item) = (forecast.plan, &forecast.plan.items[id]);
    if let DryRunPlace::StandIn(name) = forecast.dry_run_place(item) {
        return Some(format!("its namespace doesn't exist yet, so the dry run was made in `{name}`"));
    }
    if let Some(field) =
        forecast.workload(id).filter(|_| is_pod).and_then(|it| stripped_fields(forecast, it).first().copied())
    {
        return Some(format!("the dry run had to omit `{field}`"));
    }
    let is_upgraded = |name: &str| {
        let mut own = forecast.webhooks.iter().filter(|it| it.webhook.name() == name);
        own.any(|it| {
            let backends = it.webhook.service().map(|service| plan.backends_of(&service)).unwrap_or_default();
            forecast.writes(&ObjectKey::of(it.configuration)) || backends.iter().any(|id| plan.items[*id].is_written())
        })
    };
    if matches!(refusal.class(), Refusal::Webhook(name) if is_upgraded(name)) {
        return Some("the stack changes that webhook first".to_owned());
    }
    let is_about_absence =
        ["not found", "not exist", "security context constraint"].iter().any(|it| refusal.message.contains(it));
    let adds_more = is_pod || forecast.written().any(|(other, _)| other != id);
    (is_about_absence && adds_more || !forecast.is_dry_run_faithful(item))
        .then(|| "objects that the stack applies earlier may fix this".to_owned())
}
