bringup_model::rule! {
    /// The run would delete or disrupt something, and needs confirmation.
    ///
    /// ## Why it matters
    /// bringup asks at the terminal, before it writes. In a script or in CI there is nobody to ask, so it stops.
    ///
    /// ## What to do
    /// Read what it lists, or run `bringup plan`. Then pass `--yes` to delete and prune, or `--no-prune` to install and leave
    /// the pruning for later. A change that evicts workloads needs `--allow-disruption`, which `--yes` doesn't imply.
    pub CONSENT_NEEDED = "consent-needed"
}
