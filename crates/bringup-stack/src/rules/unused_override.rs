bringup_model::rule! {
    /// An environment sets a variable that nothing reads, and whose name is close to another's.
    ///
    /// ## Why it matters
    /// It is probably a misspelled override, so the environment gets the default value.
    ///
    /// ## What to do
    /// Correct the name, or remove it.
    pub UNUSED_OVERRIDE = "unused-override"
}
