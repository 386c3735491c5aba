use std::collections::BTreeSet;

use bringup_model::{GroupKind, Json, ObjectKey, Refusal, Selector, kinds};
use bringup_plan::status::explain;
use bringup_plan::webhook::{Webhook, service_of};
use bringup_plan::workload::is_live;
use bringup_plan::{PodTemplate, Presence};
use serde_json::Value;

use super::{Inspector, Subjects, missing_object};
use crate::diagnosis::walk::Walk;
use crate::diagnosis::{Cause, Need, Outlook, Subject};

bringup_model::rule! {
    /// Nothing answers for a webhook or an APIService.
    ///
    /// ## Why it matters
    /// A fail-closed webhook without a backend refuses every write that it matches, and an unavailable APIService stops
    /// the deletion of every namespace. Both are often left behind by an uninstall.
    ///
    /// ## What to do
    /// Restore the backend, or delete the registration. If the backend is ready and calls time out, open its target port
    /// to the control plane: a private GKE cluster allows only 443 and 10250.
    BACKEND_UNAVAILABLE = "backend-unavailable"
}

pub(super) static INSPECTOR: Inspector = Inspector {
    subjects: Subjects::All(&[
        "APIService.apiregistration.k8s.io",
        "MutatingWebhookConfiguration.admissionregistration.k8s.io",
        "ValidatingWebhookConfiguration.admissionregistration.k8s.io",
    ]),
    inspect,
};

fn inspect<'a>(walk: &mut Walk<'a>, object: &'a Value) {
    let key = ObjectKey::of(object);
    if key.kind == kinds::API_SERVICE {
        let Some(condition) = object.condition("Available").filter(|it| it["status"] != "True") else { return };
        if let Some(service) = service_of(&object["spec"]) {
            follow_service(walk, &key, &service, Outlook::Final);
        }
        if walk.found().is_none() {
            let cause = Cause::new(
                &BACKEND_UNAVAILABLE,
                &key,
                Outlook::MayHeal,
                format!("the API server gets no answer for {key}"),
            );
            walk.report(
                cause
                    .says("the API server", &explain(condition))
                    .help("check that the control plane can reach the pods' target port"),
            );
        }
        return;
    }
    let webhooks = Webhook::all_of(object);
    for service in webhooks.iter().filter_map(Webhook::service).collect::<BTreeSet<_>>() {
        // Writes pass by a webhook that may be ignored, so an install doesn't stop for it.
        let blocks = webhooks.iter().any(|it| it.fails_closed() && it.service().as_ref() == Some(&service));
        follow_service(walk, &key, &service, if blocks { Outlook::Final } else { Outlook::MayHeal });
    }
    let lacks_ca = |it: &&Webhook| it.service().is_some() && it.entry.text("clientConfig.caBundle").is_none();
    if walk.found().is_none()
        && let Some(webhook) = webhooks.iter().find(lacks_ca)
    {
        follow_ca_source(walk, object);
        if walk.found().is_none() {
            let cause = Cause::new(
                &BACKEND_UNAVAILABLE,
                Subject::Webhook(webhook.name().to_owned()),
                Outlook::MayHeal,
                format!("the webhook `{}` has no CA bundle", webhook.name()),
            );
            walk.report(cause.help("check the injector or the hook that should write it"));
        }
    }
}

/// Follows the webhook that the server says it couldn't call, and says whether that found a cause.
pub(in crate::diagnosis) fn follow_webhook(walk: &mut Walk, words: &str) -> bool {
    let Refusal::WebhookDown(name) = Refusal::of_quote(words) else { return false };
    configuration_of(walk, name).and_then(|configuration| walk.follow(configuration)).is_some()
}

fn configuration_of<'a>(walk: &mut Walk<'a>, webhook: &str) -> Option<&'a Value> {
    let all = [&kinds::MUTATING_WEBHOOKS, &kinds::VALIDATING_WEBHOOKS].map(|kind| walk.list(kind, None)).concat();
    all.into_iter().find(|it| it.items("webhooks").iter().any(|entry| entry["name"] == webhook))
}

/// The webhook's configuration, if this workload's pods would serve it and there is no pod that could.
pub(super) fn served_only_by(walk: &mut Walk, webhook: &str, workload: &Value) -> Option<ObjectKey> {
    let configuration = configuration_of(walk, webhook)?;
    let key = Webhook::all_of(configuration).iter().find(|it| it.name() == webhook)?.service()?;
    let Presence::Present(service) = walk.get(&key) else { return None };
    let selector = Selector::of_labels(service.at("spec.selector"));
    let serves = selector.needs_a_label()
        && service.namespace() == workload.namespace()
        && selector.matches(PodTemplate::of(workload)?.labels());
    (serves && !walk.select(&kinds::POD, service.namespace(), &selector).into_iter().any(is_live))
        .then(|| ObjectKey::of(configuration))
}

fn follow_service(walk: &mut Walk, registration: &ObjectKey, key: &ObjectKey, if_absent: Outlook) {
    match walk.get(key) {
        Presence::Present(service) => walk.follow_backends(service, if_absent),
        Presence::Absent => {
            let cause = Cause::new(
                &BACKEND_UNAVAILABLE,
                Subject::Call { caller: registration.clone(), service: key.clone() },
                if_absent,
                format!("{registration} calls {key}, which doesn't exist"),
            )
            .help("restore its backend, or delete it if an uninstall left it behind");
            let cause = missing_object::unless_made(walk, cause, key);
            walk.report(cause);
        }
        Presence::Unknown => {}
    }
}

impl<'a> Walk<'a> {
    /// Follows the workloads behind a Service, unless one of its pods is ready.
    pub(in crate::diagnosis) fn follow_backends(&mut self, service: &'a Value, if_absent: Outlook) {
        let selector = Selector::of_labels(service.at("spec.selector"));
        if selector.0.is_empty() {
            return;
        }
        let namespace = service.namespace();
        let mut pods = self.select(&kinds::POD, namespace, &selector);
        pods.retain(|pod| is_live(pod));
        if pods.iter().any(|pod| pod.holds("Ready")) {
            return;
        }
        let mut workloads = self.workloads(namespace);
        workloads.retain(|it| PodTemplate::of(it).is_some_and(|it| it.starts_pods() && selector.matches(it.labels())));
        self.through(service, |walk| {
            let backends = if workloads.is_empty() { &pods } else { &workloads };
            backends.iter().for_each(|backend| _ = walk.follow(backend));
            if backends.is_empty() && walk.scene.store.covers(&kinds::DEPLOYMENT, namespace) {
                let message = format!("no pod is running behind {}", ObjectKey::of(service));
                let supply = walk.supply(Need::Kinds(&["Deployment", "DaemonSet", "StatefulSet", "Pod"], namespace));
                let cause = Cause::new(&BACKEND_UNAVAILABLE, service, if_absent, message)
                    .note(format!("no pod or running workload has the labels `{selector}`"))
                    .help("correct the Service's selector, or start its backend");
                let cause =
                    missing_object::unless_made(walk, cause, &kinds::DEPLOYMENT.named(namespace, service.name()));
                walk.report(cause.unless(supply, None));
            }
        });
    }
}

fn follow_ca_source(walk: &mut Walk, configuration: &Value) {
    for (annotation, kind) in walk.scene.knowledge.operators.values().flat_map(|operator| &operator.injects_ca) {
        let Some((namespace, name)) = configuration.annotation(annotation).and_then(|it| it.split_once('/')) else {
            continue;
        };
        let key = GroupKind::parse(kind).named(Some(namespace), name);
        match walk.get(&key) {
            Presence::Present(source) => _ = walk.follow(source),
            Presence::Absent => {
                missing_object::report(walk, &key, "the annotation", &format!("{annotation}: {namespace}/{name}"));
            }
            Presence::Unknown => {}
        }
    }
}
