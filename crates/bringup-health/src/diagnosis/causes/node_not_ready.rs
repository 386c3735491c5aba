use std::time::Duration;

use bringup_model::{Json, kinds};
use bringup_plan::Query;
use bringup_plan::status::explain;
use serde_json::Value;

use super::{Inspector, Subjects};
use crate::diagnosis::walk::Walk;
use crate::diagnosis::{Cause, Outlook};
use crate::pods::Container;

bringup_model::rule! {
    /// A node isn't ready, so its pods neither start nor stop.
    ///
    /// ## Why it matters
    /// A DaemonSet waits for its pod on every node, including dead ones. bringup keeps waiting too, since nodes are
    /// often briefly not ready while the container runtime restarts or the node reboots.
    ///
    /// ## What to do
    /// Look at the node's kubelet and container runtime. Delete the Node if the machine is gone.
    NODE_NOT_READY = "node-not-ready"
}

pub(super) static INSPECTOR: Inspector = Inspector { subjects: Subjects::All(&["Pod", "Node"]), inspect };

/// A working kubelet reports on a new pod well within this time.
const SILENCE: Duration = Duration::from_secs(10);

fn inspect<'a>(walk: &mut Walk<'a>, object: &'a Value) {
    if object["kind"] == "Node" {
        if !object.holds("Ready") {
            let cause = Cause::new(
                &NODE_NOT_READY,
                object,
                Outlook::MayHeal,
                format!("the node `{}` isn't ready", object.name()),
            );
            let words = object.condition("Ready").map(explain).unwrap_or_default();
            walk.report(
                cause.says("its status", &words).help("look at its kubelet, or delete the Node if the machine is gone"),
            );
        }
        return;
    }
    // The node controller marks a lost node's pods unready, and leaves their containers as they were.
    let has_no_reason =
        Container::unready(object).next().is_none() && walk.since(object, "metadata.creationTimestamp") >= SILENCE;
    if has_no_reason && walk.is_unready(object) && !object.holds("Ready") {
        follow_node(walk, object);
    }
}

pub(super) fn follow_node(walk: &mut Walk, pod: &Value) {
    let Some(name) = pod.text("spec.nodeName") else { return };
    walk.want(Query::all(&kinds::NODE, None));
    if let Some(node) = walk.scene.store.get(&kinds::NODE.named(None, name)) {
        walk.follow(node);
    }
}
