bringup_model::rule! {
    /// A catalog for `bringup init` is malformed, or names something that no catalog defines.
    ///
    /// ## Why it matters
    /// A layer with a misspelled condition would never apply, and the stack would lack its settings.
    ///
    /// ## What to do
    /// Correct the line. A new target, GPU, intent or OS must be listed under `choices`.
    pub INVALID_CATALOG = "invalid-catalog"
}
