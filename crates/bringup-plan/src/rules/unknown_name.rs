bringup_model::rule! {
    /// A flag or a setting names a component, a remedy, a finding or a target that doesn't exist.
    ///
    /// ## Why it matters
    /// The setting would have no effect, and you would believe that it had.
    ///
    /// ## What to do
    /// Correct the name. `bringup explain` lists all findings and remedies.
    pub UNKNOWN_NAME = "unknown-name"
}
