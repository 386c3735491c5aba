use bringup_model::{Apis, GroupKind, Json, ObjectKey, kinds};
use bringup_plan::{Presence, is_always_there, products, references};
use serde_json::Value;

use super::{Inspector, Subjects};
use crate::diagnosis::cause::{BENEFIT_OF_DOUBT, Spot};
use crate::diagnosis::walk::{Walk, between, words};
use crate::diagnosis::{Cause, Need, Outlook};
use crate::pods::{Container, is_being_set_up};
use crate::readiness::Verdict;

bringup_model::rule! {
    /// Something is waiting for an object that doesn't exist, and that nothing is going to create.
    ///
    /// ## Why it matters
    /// A pod stays in `ContainerCreating` without its Secret or ConfigMap, and is never created without its
    /// ServiceAccount, PriorityClass or RuntimeClass. A Certificate needs its issuer, and a queue its flavors.
    ///
    /// ## What to do
    /// Create the object, or correct the name. If a component creates it at run time, list it under that component's
    /// `provides`.
    OBJECT_NEVER_APPEARS = "object-never-appears"
}

pub(super) static INSPECTOR: Inspector =
    Inspector { subjects: Subjects::All(&["Pod", "Job.batch", "custom"]), inspect };

fn inspect<'a>(walk: &mut Walk<'a>, object: &'a Value) {
    match (object.text_or_empty("kind"), walk.verdict()) {
        ("Pod", Verdict::Pending(_)) => of_pod(walk, object),
        ("Job", _) if object.is_true("spec.suspend") => of_references(walk, object, |kind, _| !Apis::is_builtin(kind)),
        ("Pod" | "Job", _) => {}
        (_, Verdict::Pending(_) | Verdict::Failed(_)) => of_references(walk, object, |_, is_optional| !is_optional),
        _ => {}
    }
}

/// Goes by the kubelet's words, so that no Secret is read that it doesn't complain of.
fn of_pod<'a>(walk: &mut Walk<'a>, pod: &'a Value) {
    let misconfigured = Container::unready(pod).filter(|container| container.reason() == "CreateContainerConfigError");
    let mut complaints: Vec<&str> = misconfigured.map(|container| container.message()).collect();
    if is_being_set_up(pod) {
        complaints.extend(walk.warnings(pod).into_iter().filter(|event| event["reason"] == "FailedMount").map(words));
    }
    for complaint in complaints {
        for (mark, kind) in [("secret \"", &kinds::SECRET), ("configmap \"", &kinds::CONFIG_MAP)] {
            // A projected volume's complaint lists all that it misses.
            for name in complaint.split(mark).skip(1).filter_map(|rest| between(rest, "", "\" not found")) {
                let key = kind.named(pod.namespace(), name);
                if !name.contains('"') && !matches!(walk.get(&key), Presence::Present(_)) {
                    report(walk, &key, "the kubelet", complaint);
                }
            }
        }
    }
}

fn of_references<'a>(walk: &mut Walk<'a>, object: &'a Value, matters: impl Fn(&GroupKind, bool) -> bool) {
    let (Verdict::Pending(words) | Verdict::Failed(words) | Verdict::Unverified(words)) = walk.verdict().clone() else {
        return;
    };
    for reference in references(object, walk.scene.knowledge, walk.scene.apis) {
        let key = &reference.target;
        let is_located =
            walk.scene.apis.preferred(&key.kind).is_some_and(|it| it.namespaced == key.namespace.is_some());
        if is_located && matters(&key.kind, reference.is_optional) {
            match walk.get(key) {
                Presence::Present(other) if walk.is_unready(other) => _ = walk.follow(other),
                Presence::Absent => report(walk, key, "its status", &words),
                _ => {}
            }
        }
    }
}

/// Reports an object that `speaker` misses, or follows whatever should have made it.
pub(super) fn report(walk: &mut Walk, key: &ObjectKey, speaker: &str, words: &str) {
    let mut cause = Cause::new(&OBJECT_NEVER_APPEARS, key, Outlook::Final, format!("{key} doesn't exist"))
        .says(speaker, words)
        .at(Spot::Reference(key.clone()))
        .help(format!("create the {}, or correct the name", key.kind.kind));
    if matches!(walk.get(key), Presence::Present(_)) {
        cause.message = format!("{key} didn't exist at the last attempt");
        cause = cause.reprieved("it exists now").help("wait for the next attempt, or restart the rollout");
    } else if is_always_there(key) {
        cause = cause.reprieved("Kubernetes creates it automatically");
    } else if let Some(producer) = producer_of(walk, key) {
        if walk.is_unready(producer) && walk.follow(producer).is_some() {
            return;
        }
        cause = cause.reprieved(format!("{} should create it", ObjectKey::of(producer)));
    }
    // Without the right to look, there are only the words, and they outlast their cause.
    if matches!(walk.get(key), Presence::Unknown) {
        cause = cause.after(BENEFIT_OF_DOUBT);
    }
    let cause = unless_made(walk, cause, key);
    walk.report(cause);
}

/// Allows for the install, and for an operator that makes an operand before what that operand needs.
pub(super) fn unless_made(walk: &Walk, cause: Cause, key: &ObjectKey) -> Cause {
    let is_operand = walk.workload().has("metadata.ownerReferences");
    let is_asked_for = walk.upwards().any(|object| {
        let is_custom = !Apis::is_builtin(&GroupKind::of(object));
        is_custom && references(object, walk.scene.knowledge, walk.scene.apis).iter().any(|it| it.is_met_by(key))
    });
    let cause = if is_operand && !is_asked_for { cause.after(BENEFIT_OF_DOUBT) } else { cause };
    cause.unless(walk.supply(Need::Object(key)), None)
}

/// An object in the cluster for which an operator makes this one, as cert-manager makes a Certificate's Secret.
pub(super) fn producer_of<'a>(walk: &mut Walk<'a>, key: &ObjectKey) -> Option<&'a Value> {
    let scene = walk.scene;
    let makers =
        scene.knowledge.kinds.iter().filter(|(_, facts)| facts.produces.iter().any(|link| link.kind == key.kind));
    let served = makers.filter_map(|(kind, _)| scene.apis.preferred(&GroupKind::parse(kind)));
    let candidates: Vec<_> =
        served.flat_map(|it| walk.list(&it.kind, key.namespace().filter(|_| it.namespaced))).collect();
    candidates
        .into_iter()
        .find(|object| products(object, scene.knowledge, scene.apis).iter().any(|it| it.is_met_by(key)))
}
