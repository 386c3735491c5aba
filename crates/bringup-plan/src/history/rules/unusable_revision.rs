bringup_model::rule! {
    /// A Secret of the stack's history is missing or damaged, or a newer bringup wrote it.
    ///
    /// ## What to do
    /// Upgrade bringup, or choose another revision. Delete a damaged revision's Secret to go on without that revision.
    pub UNUSABLE_REVISION = "unusable-revision"
}
