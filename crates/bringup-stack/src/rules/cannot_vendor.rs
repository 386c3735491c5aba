bringup_model::rule! {
    /// The stack needs something that `vendor` can't copy.
    ///
    /// ## Why it matters
    /// A file with an absolute path can't be moved with the stack, which is an error. What a playbook downloads and what
    /// OLM pulls is not known to bringup, which is a warning.
    ///
    /// ## What to do
    /// Make the path relative. Mirror packages, collections and OLM's catalogs with their own tools.
    pub CANNOT_VENDOR = "cannot-vendor"
}
