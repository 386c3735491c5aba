use bringup_model::Finding;

use crate::Item;

bringup_model::rule! {
    /// A fail-closed webhook matches the workload that serves it.
    ///
    /// ## Why it matters
    /// bringup starts the backend before it registers the webhook, so the install works. But if all of the backend's
    /// pods are ever lost, the webhook refuses their replacements until someone deletes it. If that has already
    /// happened, this is an error.
    ///
    /// ## What to do
    /// Give the webhook a `namespaceSelector` that leaves out the backend's namespace.
    pub WEBHOOK_BLOCKS_OWN_BACKEND = "webhook-blocks-own-backend"
}

pub(crate) fn report(configuration: &Item, backend: &Item) -> Finding {
    WEBHOOK_BLOCKS_OWN_BACKEND
        .warning(format!("{} would refuse its own backend, {}", configuration.key, backend.key))
        .at(configuration, "webhooks", "")
        .note("bringup starts the backend first, but it couldn't recover if it ever lost all its pods")
        .help("exclude the backend's namespace with a `namespaceSelector`")
}
