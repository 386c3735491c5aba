bringup_model::rule! {
    /// A command-line option doesn't fit the input.
    ///
    /// ## Why it matters
    /// A misspelled `--env` or `--set` would otherwise install the default values without a word.
    ///
    /// ## What to do
    /// Correct the option. `bringup vars` lists the names that `--set` takes.
    pub INVALID_OPTION = "invalid-option"
}
