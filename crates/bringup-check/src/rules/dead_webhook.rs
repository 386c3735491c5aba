use std::collections::BTreeSet;

use bringup_model::{Json, ObjectKey, Refusal, Selector, kinds};
use bringup_plan::webhook::service_of;
use bringup_plan::{Item, ItemId, Presence, Query};
use serde_json::Value;

use super::Check;
use crate::outlook::{Outlook, Registered, Venue};
use crate::report::{Report, doubted};

bringup_model::rule! {
    /// A fail-closed webhook in the cluster receives the stack's objects, and its backend doesn't answer.
    ///
    /// ## Why it matters
    /// Each write that it matches ends in "failed calling webhook", and so does each pod that a controller creates. It
    /// is usually left over from something that was uninstalled. A webhook that the stack itself brings back is no fault.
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

pub(super) fn selected<'a>(outlook: &Outlook<'a>, service: &Value) -> Vec<&'a Value> {
    outlook.plan.facts.store.select(&kinds::POD, service.namespace(), &Selector::of_labels(service.at("spec.selector")))
}

/// Whether the stack writes the Service, or has what runs behind it.
pub(super) fn is_revived(outlook: &Outlook, service: &ObjectKey) -> bool {
    outlook.writes(service) || !outlook.plan.backends_of(service).is_empty()
}

/// The items whose writes or pods reach a webhook.
fn victims(outlook: &Outlook, registered: &Registered) -> Vec<ItemId> {
    let reaches = |(id, item): &(ItemId, &Item)| {
        let pod = outlook.workload(*id).filter(|it| it.is_due).and_then(|it| outlook.pod_request(&it.sent));
        outlook.request(item).into_iter().chain(pod).any(|request| registered.webhook.receives(request))
    };
    outlook.written().filter(reaches).map(|(id, _)| id).collect()
}

fn suspects<'o, 'a>(outlook: &'o Outlook<'a>) -> impl Iterator<Item = &'o Registered<'a>> {
    let is_foreign = |it: &Registered| {
        outlook.plan.items.with_key(&ObjectKey::of(it.configuration)).all(|(_, item)| !item.is_written())
    };
    outlook.webhooks.iter().filter(move |it| it.is_live && it.webhook.fails_closed() && is_foreign(it))
}

/// The server's words, and the items whose own dry runs got them.
fn failures<'a>(outlook: &Outlook<'a>, name: &str) -> (Option<&'a str>, Vec<ItemId>) {
    let failed: Vec<_> =
        outlook.answers.refusals().filter(|(.., it)| it.class() == Refusal::WebhookDown(name)).collect();
    let is_real = |id: ItemId, is_pod: bool| {
        outlook.venue(&outlook.plan.items[id]) == Venue::Own
            && (!is_pod || outlook.workload(id).is_some_and(|it| it.is_due))
    };
    (
        failed.first().map(|(.., it)| it.message.as_str()),
        failed.iter().filter(|it| is_real(it.0, it.1)).map(|it| it.0).collect(),
    )
}

/// Whether no dry run can have gone through the webhook, since it leaves the stand-in namespace out.
fn is_untried(outlook: &Outlook, registered: &Registered, victims: &[ItemId]) -> bool {
    let namespaces = Selector::of(&registered.webhook.entry["namespaceSelector"]);
    victims.iter().all(|id| match outlook.venue(&outlook.plan.items[*id]) {
        Venue::Own => false,
        Venue::StandIn(name) => !namespaces.matches(outlook.labels_of(Some(name))),
        Venue::Nowhere => true,
    })
}

fn wanted(outlook: &Outlook) -> Vec<Query> {
    let query = |registered: &Registered| {
        let (service, victims) = (registered.webhook.service()?, victims(outlook, registered));
        let has_failed = failures(outlook, registered.webhook.name()).0.is_some();
        match outlook.plan.facts.store.get(&service) {
            _ if victims.is_empty() && !has_failed => None,
            Some(body) => pods_of(body).filter(|_| has_failed || is_untried(outlook, registered, &victims)),
            None => Some(Query::one(&service)),
        }
    };
    suspects(outlook).filter_map(query).collect()
}

/// What the facts say of a backend: its fault if it has one, and a reason why that may pass.
fn examine(outlook: &Outlook, key: &ObjectKey) -> (Option<String>, Option<String>) {
    let service = match outlook.presence(key) {
        Presence::Present(service) => service,
        Presence::Absent => return (Some(format!("its backend, {key}, is not found")), None),
        Presence::Unknown => return (None, None),
    };
    if !pods_of(service).is_some_and(|query| outlook.has_read(&query)) {
        return (None, None);
    }
    let pods = selected(outlook, service);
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
    let starting =
        pods.iter().find(is_starting).map(|pod| format!("{} is starting, so this may pass", ObjectKey::of(pod)));
    (Some(format!("its backend, {key}, has no endpoints: no pod of it is ready")), starting)
}

fn check(outlook: &Outlook, report: &mut Report) {
    for registered in suspects(outlook) {
        let (name, service) = (registered.webhook.name(), registered.webhook.service());
        let (words, refused) = failures(outlook, name);
        let (fault, doubt) = service.as_ref().map(|key| examine(outlook, key)).unwrap_or_default();
        if words.is_none() && fault.is_none() || service.as_ref().is_some_and(|key| is_revived(outlook, key)) {
            continue;
        }
        let configuration = ObjectKey::of(registered.configuration);
        let port = service.as_ref().and_then(|key| {
            let number = registered.webhook.entry.number("clientConfig.service.port").unwrap_or(443);
            outlook.object(key)?.items("spec.ports").iter().find(|port| port["port"] == number)?.get("targetPort")
        });
        let help = match port.filter(|_| fault.is_none()) {
            Some(port) => {
                format!("check its certificate, and that the control plane may reach port {port} of its pods")
            }
            None => format!("repair its backend, or delete {configuration} if it is left over"),
        };
        // A match condition on the user may leave the installer out, which only a dry run shows.
        let conditional = (refused.is_empty() && registered.webhook.entry.has("matchConditions"))
            .then(|| "its match conditions may leave this out".to_owned());
        for id in refused.into_iter().chain(victims(outlook, registered)) {
            let message = format!(
                "the webhook `{name}` of {configuration} doesn't answer, and so refuses {}",
                outlook.plan.items[id].key
            );
            let mut finding = DEAD_WEBHOOK.error(message).help(&help);
            finding.notes.extend(fault.clone());
            finding.notes.push(
                words
                    .unwrap_or("its `failurePolicy` is `Fail`, so writes end in \"failed calling webhook\"")
                    .to_owned(),
            );
            let cause = service.as_ref().unwrap_or(&configuration).to_string();
            report.share(cause, id, "", doubted(finding, doubt.clone().or(conditional.clone())));
        }
    }
    check_others(outlook, report);
}

/// Conversion webhooks, and admission webhooks whose configurations couldn't be read.
fn check_others(outlook: &Outlook, report: &mut Report) {
    let known: BTreeSet<_> = outlook.webhooks.iter().map(|it| it.webhook.name()).collect();
    for (id, _, refusal) in
        outlook.answers.refusals().filter(|(id, ..)| outlook.venue(&outlook.plan.items[*id]) == Venue::Own)
    {
        let item = &outlook.plan.items[id];
        let converter =
            outlook.plan.crd(&item.key.kind).and_then(|crd| service_of(crd.at("spec.conversion.webhook.clientConfig")));
        let name = match refusal.class() {
            Refusal::WebhookDown(name) if !known.contains(name) => format!("the webhook `{name}`"),
            Refusal::ConversionDown if !converter.is_some_and(|it| is_revived(outlook, &it)) => {
                format!("the conversion webhook of {}", item.key.kind)
            }
            _ => continue,
        };
        let finding =
            DEAD_WEBHOOK.error(format!("{name} doesn't answer, and so refuses {}", item.key)).note(&refusal.message);
        report.share(name, id, "", finding.help("repair its backend"));
    }
}
