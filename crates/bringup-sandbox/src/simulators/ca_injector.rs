//! Gives webhooks, conversion webhooks and APIServices the CA of the certificate that their backend serves.

use bringup_model::Json;
use serde_json::{Value, json};

use super::operators::{self, CERTIFICATES};
use super::tick::{Tick, identity};
use super::{image_names, supplier};
use crate::Assumed;
use crate::backends::serving_secret;
use crate::cluster::{API_SERVICES, CRDS, PODS, SECRETS, Verb, WEBHOOK_CONFIGURATIONS, describe, is_ready};

const MANAGER: &str = "ca-injector";
const ADMISSION: &str = "admissionregistration.k8s.io";

pub(super) fn run(tick: &mut Tick) {
    for collection in WEBHOOK_CONFIGURATIONS {
        for configuration in tick.world.all(collection) {
            let bundles: Vec<_> = configuration
                .items("webhooks")
                .iter()
                .map(|webhook| bundle(tick, collection, configuration, &webhook["clientConfig"]))
                .collect();
            if bundles.iter().any(Option::is_some) {
                let mut patch = identity(configuration);
                // The patch replaces the whole list, so it must not undo a change that we haven't seen.
                patch["metadata"]["resourceVersion"] = configuration.at("metadata.resourceVersion").clone();
                patch["webhooks"] = configuration["webhooks"].clone();
                for (index, bundle) in bundles.into_iter().enumerate().filter(|(_, bundle)| bundle.is_some()) {
                    patch["webhooks"][index]["clientConfig"]["caBundle"] = bundle.into();
                }
                tick.write(MANAGER, Verb::Merge, collection, patch);
            }
        }
    }
    for (collection, path) in [(CRDS, "spec.conversion.webhook.clientConfig"), (API_SERVICES, "spec")] {
        for object in tick.world.all(collection) {
            if let Some(bundle) = bundle(tick, collection, object, object.at(path)) {
                let mut patch = identity(object);
                *path.split('.').fold(&mut patch, |value, key| &mut value[key]) = json!({"caBundle": bundle});
                tick.write(MANAGER, Verb::Merge, collection, patch);
            }
        }
    }
}

/// The `caBundle` to write into `client` now, if any.
fn bundle(tick: &mut Tick, collection: &str, object: &Value, client: &Value) -> Option<String> {
    let present = client.text("caBundle");
    if client.has("url") {
        // With no bundle the system's roots apply. With one, the real host's key is not here to serve it.
        return Some(tick.shared.public_authority.bundle())
            .filter(|ours| present.is_some_and(|present| present != ours));
    }
    if !client.has("service") || client.is_true("insecureSkipTLSVerify") {
        return None;
    }
    let ours = tick.shared.cluster_authority.bundle();
    if present == Some(&ours) {
        return None;
    }
    let service = tick.world.service_of(client);
    let secret = service.and_then(|service| serving_secret(tick.world, service));
    let served = secret.and_then(|secret| {
        ["ca.crt", "tls.crt"].iter().find_map(|key| secret["data"][key].as_str().filter(|ca| !ca.is_empty()))
    });
    // A placeholder is a few characters at most.
    if served.is_some() && present.is_some_and(|present| present.len() > 64) {
        return None;
    }
    let is_due = match injection_source(tick, object) {
        Some(has_source) => has_source && cainjector_runs(tick),
        None => service.is_some_and(|service| assume_injected(tick, collection, object, service)),
    };
    is_due.then(|| served.map_or(ours, String::from))
}

/// `None` unless the object asks cert-manager for its CA. Otherwise, whether that CA exists yet.
fn injection_source(tick: &Tick, object: &Value) -> Option<bool> {
    let world = tick.world;
    if let Some((namespace, name)) =
        object.annotation("cert-manager.io/inject-ca-from").and_then(|source| source.split_once('/'))
    {
        let secret =
            world.find(CERTIFICATES, Some(namespace), name).and_then(|certificate| certificate.text("spec.secretName"));
        return Some(secret.is_some_and(|secret| world.find(SECRETS, Some(namespace), secret).is_some()));
    }
    // cert-manager's own webhook makes this Secret when it starts.
    let (namespace, name) = object.annotation("cert-manager.io/inject-ca-from-secret")?.split_once('/')?;
    Some(world.find(SECRETS, Some(namespace), name).is_some() || world.within(PODS, Some(namespace)).any(is_ready))
}

/// Where no pod is recognisably cainjector, cert-manager's controller stands for it.
fn cainjector_runs(tick: &mut Tick) -> bool {
    let mut injectors =
        tick.world.all(PODS).filter(|pod| image_names(pod).any(|name| name.contains("cainjector"))).peekable();
    if injectors.peek().is_some() {
        injectors.any(is_ready)
    } else {
        operators::namespace_of_operator(tick, CERTIFICATES).is_some()
    }
}

/// Most backends write their own CA when they start. Where a hook made the certificate, a later hook writes it.
fn assume_injected(tick: &mut Tick, collection: &str, object: &Value, service: &Value) -> bool {
    let world = tick.world;
    let created = tick.reached(object, "created");
    let by_backend = world.pods_of(service).any(|pod| tick.rights(pod).can_change(ADMISSION, collection));
    let hooks = tick.memory.finished.values().filter(|hook| {
        hook.pod.namespace() == service.namespace()
            && hook.rights.can_change(ADMISSION, collection)
            && supplier::secret_argument(&hook.pod).is_some()
    });
    let text = match hooks.max_by_key(|hook| hook.at).filter(|_| !by_backend) {
        Some(hook) if hook.at >= created => format!("gets its CA from {}", supplier::controller_name(&hook.pod)),
        None if world.answers(service) => "has a CA that matches its backend's certificate".into(),
        _ => return false,
    };
    tick.shared.assume(
        Assumed::CaInjected,
        describe(world.resource(collection).map_or("", |resource| &resource.kind), object),
        text,
    );
    true
}
