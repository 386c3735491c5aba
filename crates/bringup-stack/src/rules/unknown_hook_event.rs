bringup_model::rule! {
    /// An object's `helm.sh/hook` annotation names an event that Helm doesn't have.
    ///
    /// ## Why it matters
    /// Helm drops such an object without installing it, and so does bringup. The usual one is Helm 2's `crd-install`.
    ///
    /// ## What to do
    /// Use a newer chart, move a CRD to the chart's `crds/` folder, or correct the event's name.
    pub UNKNOWN_HOOK_EVENT = "unknown-hook-event"
}

pub(crate) const HELP: &str =
    "name an event that Helm has, such as `pre-install`; a CRD belongs in the chart's `crds/`";
