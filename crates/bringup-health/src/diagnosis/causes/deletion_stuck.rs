use std::time::Duration;

use bringup_model::{GroupKind, Json, ObjectKey, kinds, quoted_list};
use bringup_plan::status::explain;
use serde_json::Value;

use super::{Inspector, Subjects};
use crate::diagnosis::walk::Walk;
use crate::diagnosis::{Cause, Outlook};

bringup_model::rule! {
    /// An object was deleted, but doesn't go away.
    ///
    /// ## Why it matters
    /// An object stays until controllers have removed all its finalizers, and it blocks the deletion of its namespace
    /// and its CRD. If the controller was uninstalled first, that never happens. An unavailable APIService also blocks
    /// the deletion of every namespace. bringup never removes a finalizer, and stops before it deletes the controller.
    ///
    /// ## What to do
    /// Bring the controller back and let it finish. Remove a finalizer by hand only if what it guards, such as a cloud
    /// disk or a load balancer, is gone or may be left behind. Then run the same command again.
    pub DELETION_STUCK = "deletion-stuck"
}

pub(super) static INSPECTOR: Inspector = Inspector { subjects: Subjects::Unready(&["*"]), inspect };

/// A finalizer's work, such as releasing a load balancer, takes a while.
const STUCK_AFTER: Duration = Duration::from_mins(5);

fn inspect<'a>(walk: &mut Walk<'a>, object: &'a Value) {
    if !object.is_terminating() {
        return;
    }
    let key = ObjectKey::of(object);
    if key.kind == kinds::NAMESPACE {
        follow_contents(walk, object);
    } else if key.kind == kinds::CRD {
        follow_remains(walk, object.name(), None);
    } else if key.kind == kinds::POD {
        super::node_not_ready::follow_node(walk, object);
    } else {
        super::operands::follow_operator(walk, object);
    }
    if walk.found().is_some() {
        return;
    }
    let is_overdue = walk.since(object, "metadata.deletionTimestamp") >= STUCK_AFTER;
    let finalizers: Vec<_> = object.texts("metadata.finalizers").collect();
    let mut cause = match finalizers[..] {
        // A pod's deletion time is the end of its grace period.
        [] if key.kind == kinds::POD
            && walk.since(object, "metadata.deletionTimestamp").is_zero()
            && walk.upwards().count() == 1 =>
        {
            return;
        }
        [] => Cause::new(
            &DELETION_STUCK,
            &key,
            if is_overdue { Outlook::Final } else { Outlook::Progress },
            format!("{key} is still being deleted"),
        ),
        _ => {
            let scope = key.namespace().map(|name| format!(" -n {name}")).unwrap_or_default();
            let message = format!("the deletion of {key} waits for the finalizer {}", quoted_list(&finalizers));
            Cause::new(&DELETION_STUCK, &key, if is_overdue { Outlook::Final } else { Outlook::MayHeal }, message).help(
                format!(
                    "restore the controller that removes the finalizer; or, if nothing is left to clean up, run \
                     `kubectl patch {}/{}{scope} --type=merge -p '{{\"metadata\":{{\"finalizers\":null}}}}'`",
                    key.kind.to_string().to_lowercase(),
                    key.name,
                ),
            )
        }
    };
    if key.kind == kinds::CLAIM {
        let mounts = |pod: &&Value| {
            pod.items("spec.volumes").iter().any(|it| it.at("persistentVolumeClaim.claimName") == object.name())
        };
        let users: Vec<_> =
            walk.list(&kinds::POD, key.namespace()).into_iter().filter(mounts).map(Json::name).collect();
        if !users.is_empty() {
            cause = cause.help(format!("delete the pods that use it: {}", quoted_list(users)));
        }
    }
    if key.kind == kinds::NAMESPACE {
        for condition in object.items("status.conditions").iter().filter(|it| it["status"] == "True") {
            cause = cause.says("the namespace controller", &explain(condition));
        }
    }
    walk.report(cause.note(format!("its deletion was due at {}", object.text_or_empty("metadata.deletionTimestamp"))));
}

fn follow_contents<'a>(walk: &mut Walk<'a>, namespace: &'a Value) {
    if namespace.holds("NamespaceDeletionDiscoveryFailure") {
        for service in walk.list(&kinds::API_SERVICE, None).into_iter().filter(|it| !it.holds("Available")) {
            walk.follow(service);
        }
    }
    // "Some resources are remaining: pods. has 2 resource instances, widgets.example.com has 1 resource instances"
    let remaining = namespace.condition("NamespaceContentRemaining").map_or("", |it| it.text_or_empty("message"));
    for entry in remaining.split_once(": ").map_or("", |(_, list)| list).split(", ") {
        if let Some((resource, _)) = entry.split_once(" has ") {
            follow_remains(walk, resource, Some(namespace.name()));
        }
    }
}

/// `resource` is written `plural.group`.
fn follow_remains(walk: &mut Walk, resource: &str, namespace: Option<&str>) {
    let wanted = resource.split_once('.').unwrap_or((resource, ""));
    let served = walk.scene.apis.iter().find(|it| (it.plural.as_str(), &*it.kind.group) == wanted);
    let kind: Option<&GroupKind> = served.map(|it| &it.kind);
    for object in kind.map(|kind| walk.list(kind, namespace)).unwrap_or_default() {
        if object.is_terminating() {
            walk.follow(object);
        }
    }
}
