bringup_model::rule! {
    /// An object was applied, but bringup couldn't tell whether it works.
    ///
    /// ## Why it matters
    /// The object has no `Ready` or `Available` condition, and bringup has no readiness rule for its kind. Objects that
    /// depend on it were applied anyway.
    ///
    /// ## What to do
    /// Give the kind a rule under the stack's `readiness`.
    pub READINESS_UNVERIFIED = "readiness-unverified"
}
