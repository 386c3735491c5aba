bringup_model::rule! {
    /// The stack file has a key that bringup doesn't know.
    ///
    /// ## Why it matters
    /// An ignored key would install something other than what you wrote.
    ///
    /// ## What to do
    /// Correct its spelling or its indentation. If a later version of bringup added the key, upgrade.
    pub UNKNOWN_KEY = "unknown-key"
}
