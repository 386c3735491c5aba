bringup_model::rule! {
    /// The stack needs something that `vendor` can't copy.
    ///
    /// ## Why it matters
    /// A file with an absolute path can't be moved with the stack, so that is an error. bringup can't tell what a
    /// playbook downloads or what OLM pulls, so those are warnings.
    ///
    /// ## What to do
    /// Make the path relative. Mirror packages, collections and OLM's catalogs with their own tools.
    pub CANNOT_VENDOR = "cannot-vendor"
}
