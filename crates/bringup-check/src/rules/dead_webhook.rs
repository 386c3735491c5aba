use std::collections::BTreeSet;

use bringup_model::{Json, ObjectKey, Refusal, Selector, kinds};
use bringup_plan::webhook::service_of;
use bringup_plan::{Item, ItemId, Presence, Query};
use serde_json::Value;

use super::Check;
use crate::findings::{Findings, warn_if};
use crate::forecast::{DryRunPlace, Forecast, Registered};

bringup_model::rule! {
    /// A fail-closed webhook in the cluster receives the stack's objects, and its backend doesn't answer.
    ///
    /// ## Why it matters
    /// Every request that the webhook matches fails with "failed calling webhook", including the pods that controllers
    /// create. Such a webhook is usually left over from an uninstall. It isn't reported if the stack restores its
    /// backend.
    ///
    /// ## What to do
    /// Repair the backend, or delete the webhook's configuration. If its pods are ready and calls time out, let the
    /// control plane reach the pods' own port: private GKE clusters open only 443 and 10250.
    pub DEAD_WEBHOOK = "dead-webhook"
}

pub(super) static CHECK: Check = Check::new(check).reading(wanted);

/// The waiting reasons of a container that is merely starting.
const STARTING: [&str; 2] = ["ContainerCreating", "PodInitializing"];

pub(super) fn pods_of(service: &Value) -> Option<Query> {
    let selector = Selector::of_labels(service.at("spec.selector"));
    (!selector.0.is_empty()).then(|| Query::all(&kinds::POD, service.namespace()).with_labels(selector.to_string()))
}

pub(super) fn selected<'a>(forecast: &Forecast<'a>, service: &Value) -> Vec<&'a Value> {
    forecast.plan.facts.store.select(
        &kinds::POD,
        service.namespace(),
        &Selector::of_labels(service.at("spec.selector")),
    )
}

/// Whether the stack writes the Service, or has what runs behind it.
pub(super) fn is_backend_shipped(forecast: &Forecast, service: &ObjectKey) -> bool {
    forecast.writes(service) || !forecast.plan.backends_of(service).is_empty()
}

/// The items whose writes or pods reach a webhook.
fn affected_items(forecast: &Forecast, registered: &Registered) -> Vec<ItemId> {
    let reaches = |(id, item): &(ItemId, &Item)| {
        let pod = forecast.workload(*id).filter(|it| it.is_due).and_then(|it| forecast.pod_request(&it.sent));
        forecast.request(item).into_iter().chain(pod).any(|request| registered.webhook.receives(request))
    };
    forecast.written().filter(reaches).map(|(id, _)| id).collect()
}

fn foreign_fail_closed<'o, 'a>(forecast: &'o Forecast<'a>) -> impl Iterator<Item = &'o Registered<'a>> {
    let is_foreign = |it: &Registered| {
        forecast.plan.items.with_key(&ObjectKey::of(it.configuration)).all(|(_, item)| !item.is_written())
    };
    forecast.webhooks.iter().filter(move |it| it.is_live && it.webhook.fails_closed() && is_foreign(it))
}

/// The server's words, and the items whose own dry runs got them.
fn failures<'a>(forecast: &Forecast<'a>, name: &str) -> (Option<&'a str>, Vec<ItemId>) {
    let failed: Vec<_> =
        forecast.answers.refusals().filter(|(.., it)| it.class() == Refusal::WebhookDown(name)).collect();
    let is_real = |id: ItemId, is_pod: bool| {
        forecast.dry_run_place(&forecast.plan.items[id]) == DryRunPlace::Own
            && (!is_pod || forecast.workload(id).is_some_and(|it| it.is_due))
    };
    (
        failed.first().map(|(.., it)| it.message.as_str()),
        failed.iter().filter(|it| is_real(it.0, it.1)).map(|it| it.0).collect(),
    )
}

/// Whether no dry run can have gone through the webhook, since it leaves the stand-in namespace out.
fn is_untried(forecast: &Forecast, registered: &Registered, affected: &[ItemId]) -> bool {
    let namespaces = Selector::of(&registered.webhook.entry["namespaceSelector"]);
    affected.iter().all(|id| match forecast.dry_run_place(&forecast.plan.items[*id]) {
        DryRunPlace::Own => false,
        DryRunPlace::StandIn(name) => !namespaces.matches(forecast.labels_of(Some(name))),
        DryRunPlace::Nowhere => true,
    })
}

fn wanted(forecast: &Forecast) -> Vec<Query> {
    let query = |registered: &Registered| {
        let (service, affected) = (registered.webhook.service()?, affected_items(forecast, registered));
        let has_failed = failures(forecast, registered.webhook.name()).0.is_some();
        match forecast.plan.facts.store.get(&service) {
            _ if affected.is_empty() && !has_failed => None,
            Some(body) => pods_of(body).filter(|_| has_failed || is_untried(forecast, registered, &affected)),
            None => Some(Query::one(&service)),
        }
    };
    foreign_fail_closed(forecast).filter_map(query).collect()
}

/// What the facts say of a backend: its fault if it has one, and a reason why that may pass.
fn examine(forecast: &Forecast, key: &ObjectKey) -> (Option<String>, Option<String>) {
    let service = match forecast.presence(key) {
        Presence::Present(service) => service,
        Presence::Absent => return (Some(format!("its backend, {key}, is not found")), None),
        Presence::Unknown => return (None, None),
    };
    if !pods_of(service).is_some_and(|query| forecast.has_read(&query)) {
        return (None, None);
    }
    let pods = selected(forecast, service);
    let is_starting = |pod: &&&Value| {
        let is_sound = |it: &Value| {
            it.number("restartCount") < Some(1)
                && it.text("state.waiting.reason").is_none_or(|it| STARTING.contains(&it))
        };
        pod.holds("PodScheduled") && pod.items("status.containerStatuses").iter().all(is_sound)
    };
    if pods.iter().any(|pod| pod.holds("Ready")) {
        return (None, None);
    }
    let starting = pods
        .iter()
        .find(is_starting)
        .map(|pod| format!("{} is still starting, so this may be temporary", ObjectKey::of(pod)));
    (Some(format!("its backend, {key}, has no endpoints because none of its pods is ready")), starting)
}

fn check(forecast: &Forecast, findings: &mut Findings) {
    for registered in foreign_fail_closed(forecast) {
        let (name, service) = (registered.webhook.name(), registered.webhook.service());
        let (words, refused) = failures(forecast, name);
        let (fault, doubt) = service.as_ref().map(|key| examine(forecast, key)).unwrap_or_default();
        if words.is_none() && fault.is_none() || service.as_ref().is_some_and(|key| is_backend_shipped(forecast, key)) {
            continue;
        }
        let configuration = ObjectKey::of(registered.configuration);
        let port = service.as_ref().and_then(|key| {
            let number = registered.webhook.entry.number("clientConfig.service.port").unwrap_or(443);
            forecast.object(key)?.items("spec.ports").iter().find(|port| port["port"] == number)?.get("targetPort")
        });
        let help = match port.filter(|_| fault.is_none()) {
            Some(port) => {
                format!("check its certificate, and that the control plane may reach port {port} of its pods")
            }
            None => format!("repair its backend, or delete {configuration} if it is left over"),
        };
        // A match condition on the user may leave the installer out, which only a dry run shows.
        let conditional = (refused.is_empty() && registered.webhook.entry.has("matchConditions"))
            .then(|| "the webhook's match conditions may exclude this object".to_owned());
        for id in refused.into_iter().chain(affected_items(forecast, registered)) {
            let message = format!(
                "the webhook `{name}` of {configuration} doesn't answer, and so refuses {}",
                forecast.plan.items[id].key
            );
            let mut finding = DEAD_WEBHOOK.error(message).help(&help);
            finding.notes.extend(fault.clone());
            finding.notes.push(
                words
                    .unwrap_or("its `failurePolicy` is `Fail`, so requests fail with \"failed calling webhook\"")
                    .to_owned(),
            );
            let cause = service.as_ref().unwrap_or(&configuration).to_string();
            findings.add_by_cause(cause, id, "", warn_if(finding, doubt.clone().or(conditional.clone())));
        }
    }
    check_others(forecast, findings);
}

/// Conversion webhooks, and admission webhooks whose configurations couldn't be read.
fn check_others(forecast: &Forecast, findings: &mut Findings) {
    let known: BTreeSet<_> = forecast.webhooks.iter().map(|it| it.webhook.name()).collect();
    for (id, _, refusal) in forecast
        .answers
        .refusals()
        .filter(|(id, ..)| forecast.dry_run_place(&forecast.plan.items[*id]) == DryRunPlace::Own)
    {
        let item = &forecast.plan.items[id];
        let converter = forecast
            .plan
            .crd(&item.key.kind)
            .and_then(|crd| service_of(crd.at("spec.conversion.webhook.clientConfig")));
        let name = match refusal.class() {
            Refusal::WebhookDown(name) if !known.contains(name) => format!("the webhook `{name}`"),
            Refusal::ConversionDown if !converter.is_some_and(|it| is_backend_shipped(forecast, &it)) => {
                format!("the conversion webhook of {}", item.key.kind)
            }
            _ => continue,
        };
        let finding =
            DEAD_WEBHOOK.error(format!("{name} doesn't answer, and so refuses {}", item.key)).note(&refusal.message);
        findings.add_by_cause(name, id, "", finding.help("repair its backend"));
    }
}
