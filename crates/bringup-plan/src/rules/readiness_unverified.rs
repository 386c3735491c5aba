bringup_model::rule! {
    /// An object was applied, but bringup couldn't tell whether it works.
    ///
    /// ## Why it matters
    /// Its kind has a status, but no `Ready` or `Available` condition and no rule that bringup knows. What depends on the
    /// object went ahead all the same.
    ///
    /// ## What to do
    /// Give the kind a rule under the stack's `readiness`.
    pub READINESS_UNVERIFIED = "readiness-unverified"
}
