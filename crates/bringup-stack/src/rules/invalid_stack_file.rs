bringup_model::rule! {
    /// The stack file, or a values file that it names, has an invalid or missing value.
    ///
    /// ## Why it matters
    /// bringup can't tell what should be installed.
    ///
    /// ## What to do
    /// Correct the marked value. `docs/stack-file.md` lists every key and its form.
    pub INVALID_STACK_FILE = "invalid-stack-file"
}
