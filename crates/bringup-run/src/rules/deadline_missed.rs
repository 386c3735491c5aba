bringup_model::rule! {
    /// An object or a component wasn't ready by its `deadline`.
    ///
    /// ## Why it matters
    /// A deadline counts from the start of the install, so it includes the time spent waiting for the object's
    /// dependencies. bringup starts those first.
    ///
    /// ## What to do
    /// The finding lists what delayed the object. Remove a dependency that it doesn't need, or speed up the last one.
    pub DEADLINE_MISSED = "deadline-missed"
}
