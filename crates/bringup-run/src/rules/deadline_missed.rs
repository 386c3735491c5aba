bringup_model::rule! {
    /// An object or a component wasn't ready by its `deadline`.
    ///
    /// ## Why it matters
    /// A deadline counts from the start of the install, and so includes the wait for all that the object needs. bringup
    /// starts those steps before any other.
    ///
    /// ## What to do
    /// The finding lists what held the object up. Remove a dependency that it doesn't need, or make the last one faster.
    pub DEADLINE_MISSED = "deadline-missed"
}
