bringup_model::rule! {
    /// The stack file, or a file of values that it names, says something that bringup can't follow.
    ///
    /// ## Why it matters
    /// A value of the wrong form, or a missing one, leaves it open what should be installed.
    ///
    /// ## What to do
    /// Correct the marked value. `docs/stack-file.md` lists every key and its form.
    pub INVALID_STACK_FILE = "invalid-stack-file"
}
