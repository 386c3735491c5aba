bringup_model::rule! {
    /// An entry under the stack's `knowledge` or `readiness` can't be used.
    ///
    /// ## Why it matters
    /// Skipping the entry could apply objects in the wrong order, or report them as ready too soon.
    ///
    /// ## What to do
    /// Correct the key or the CEL expression that is named. An expression sees the object's top-level fields, such as
    /// `metadata`, `spec` and `status`, as variables.
    pub INVALID_KNOWLEDGE = "invalid-knowledge"
}
