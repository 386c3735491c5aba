bringup_model::rule! {
    /// Two sources of one layer give a variable different values.
    ///
    /// ## Why it matters
    /// If the order of files decided, one of them would silently lose, and what reads it would act on the wrong value.
    ///
    /// ## What to do
    /// Rename one of them, or remove one. To override a value on purpose, use an environment or `--set`.
    pub CONFLICTING_VARIABLE = "conflicting-variable"
}
