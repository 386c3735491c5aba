bringup_model::rule! {
    /// An entry under the stack's `knowledge` or `readiness` can't be used.
    ///
    /// ## Why it matters
    /// A rule that was skipped would leave objects unordered or call them ready too soon.
    ///
    /// ## What to do
    /// Correct the key or the CEL expression that is named. An expression sees the object's top-level fields, such as
    /// `metadata`, `spec` and `status`, as variables.
    pub INVALID_KNOWLEDGE = "invalid-knowledge"
}
