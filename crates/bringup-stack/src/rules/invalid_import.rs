bringup_model::rule! {
    /// A helmfile, a bundle or a recipe is malformed.
    ///
    /// ## Why it matters
    /// bringup can't tell what it is meant to install.
    ///
    /// ## What to do
    /// Correct the line, or generate the file again.
    pub INVALID_IMPORT = "invalid-import"
}
