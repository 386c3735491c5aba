//! What a controller does to the objects that a source has given.

use std::sync::Arc;

use bringup_model::gitops::{Controller, KUSTOMIZATION, SYNC_HOOK, wave};
use bringup_model::rules::invalid_object::INVALID_OBJECT;
use bringup_model::{Apis, Finding, Hook, HookEvent, Json, Object, Role, kinds, quoted_list};
use bringup_tools::Tools;
use serde_json::json;
use tempfile::TempDir;

use crate::LoadError;
use crate::rules::encrypted_input::ENCRYPTED_INPUT;
use crate::sources::Made;
use crate::sources::kustomize::post_render;

#[derive(Clone)]
pub(crate) struct Treatment {
    controller: Controller,
    /// None for what the user has named.
    deployment: Option<Arc<Object>>,
    skips_crds: bool,
    /// The temporary folder that the source is in, which must last as long.
    pub(super) artifact: Option<Arc<TempDir>>,
}

impl Treatment {
    pub(crate) fn by(controller: Controller) -> Self {
        Self { controller, deployment: None, skips_crds: false, artifact: None }
    }

    pub(super) fn of(controller: Controller, deployment: &Object, skips_crds: bool) -> Self {
        Self { controller, deployment: Some(Arc::new(deployment.clone())), skips_crds, artifact: None }
    }

    pub(crate) fn apply(&self, made: &mut Made, tools: &Tools) -> Result<(), LoadError> {
        made.objects.retain(|object| !self.skips_crds || object.role != Role::ChartCrd);
        if self.controller == Controller::ArgoCd {
            made.objects.retain(|object| object.annotation(SYNC_HOOK).is_none_or(|hook| hook.trim() != "Skip"));
            made.objects.iter_mut().for_each(translate_hook);
        }
        let Some(deployment) = self.deployment.as_deref() else { return Ok(()) };
        for renderer in deployment.items("spec.postRenderers") {
            let span = deployment.origin.locate(&"spec.postRenderers".into());
            post_render::apply(&mut made.objects, &renderer["kustomize"], span, tools)?;
        }
        if let Some(common) = deployment.at("spec").get("commonMetadata").filter(|it| it.is_object()) {
            let templated = made.objects.iter_mut().filter(|object| object.role != Role::ChartCrd);
            templated.for_each(|object| json_patch::merge(&mut object.body["metadata"], common));
        }
        if deployment.is(&KUSTOMIZATION) {
            made.findings
                .extend(undecrypted(deployment, &made.objects).into_iter().chain(placeless(deployment, &made.objects)));
        }
        Ok(())
    }

    pub(crate) fn mark_hooks(&self, made: &mut Made) {
        // To a Kustomization, Helm's annotations mean nothing.
        if !self.deployment.as_ref().is_some_and(|deployment| deployment.is(&KUSTOMIZATION)) {
            made.mark_hooks();
        }
        for object in made.objects.iter_mut().filter(|_| self.controller == Controller::ArgoCd) {
            match &mut object.role {
                Role::Hook(hook) => hook.events = hook.events.iter().flat_map(|event| in_every_sync(*event)).collect(),
                role => *role = Role::Ordinary,
            }
        }
    }
}

/// Argo CD doesn't tell an install from an upgrade.
fn in_every_sync(event: HookEvent) -> Vec<HookEvent> {
    match event {
        HookEvent::PreInstall | HookEvent::PreUpgrade => vec![HookEvent::PreInstall, HookEvent::PreUpgrade],
        HookEvent::PostInstall | HookEvent::PostUpgrade => vec![HookEvent::PostInstall, HookEvent::PostUpgrade],
        other => vec![other],
    }
}

/// Gives a hook of Argo CD's the annotations of Helm's nearest one. One that runs only after a failure is like a test.
fn translate_hook(object: &mut Object) {
    let Some(phases) = object.annotation(SYNC_HOOK) else { return };
    let event = |phase: &str| match phase.trim() {
        "PreSync" => "pre-install,pre-upgrade",
        "Sync" | "PostSync" => "post-install,post-upgrade",
        "PreDelete" => "pre-delete",
        "PostDelete" => "post-delete",
        _ => "test",
    };
    let policy = |policy: &str| match policy.trim() {
        "HookSucceeded" => "hook-succeeded",
        "HookFailed" => "hook-failed",
        _ => "before-hook-creation",
    };
    let policies = object.annotation("argocd.argoproj.io/hook-delete-policy").unwrap_or_default();
    let annotations = json!({
        Hook::ANNOTATION: phases.split(',').map(event).collect::<Vec<_>>().join(","),
        "helm.sh/hook-weight": wave(&object.body).to_string(),
        "helm.sh/hook-delete-policy": policies.split(',').map(policy).collect::<Vec<_>>().join(","),
    });
    json_patch::merge(&mut object.body["metadata"]["annotations"], &annotations);
}

fn undecrypted(kustomization: &Object, objects: &[Object]) -> Option<Finding> {
    let is_refused = |it: &&Object| {
        it.is(&kinds::SECRET) && it.has("sops.mac") && it.annotation("kustomize.toolkit.fluxcd.io/decrypt").is_none()
    };
    let secret = objects.iter().find(is_refused).filter(|_| !kustomization.has("spec.decryption"))?;
    let message = format!("{} is encrypted, and {} has no `decryption`", secret.key, kustomization.key);
    Some(
        ENCRYPTED_INPUT
            .error(message)
            .at(kustomization, "", "")
            .help("set `spec.decryption.provider: sops`, and the key"),
    )
}

/// Only the built-in kinds are known here to have a namespace.
fn placeless(kustomization: &Object, objects: &[Object]) -> Option<Finding> {
    let apis = Apis::builtin();
    let is_placeless =
        |it: &&Object| it.namespace().is_none() && apis.preferred(&it.key.kind).is_some_and(|it| it.namespaced);
    let all: Vec<_> = objects.iter().filter(is_placeless).collect();
    let message =
        format!("there is no namespace for {}, and Flux has no default", quoted_list(all.iter().map(|it| &it.key)));
    let finding = INVALID_OBJECT.error(message).at(all.first()?, "", "");
    Some(finding.help(format!("set `metadata.namespace`, or the `targetNamespace` of {}", kustomization.key)))
}
