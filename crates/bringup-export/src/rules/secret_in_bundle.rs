bringup_model::rule! {
    /// A file of the bundle holds the value of a secret variable (a warning), or a Secret with its values (a note).
    ///
    /// ## Why it matters
    /// Bundles usually get committed, and version control doesn't preserve these files' owner-only permissions. With
    /// `--strict`, a bundle that would hold a secret variable's value is not written.
    ///
    /// ## What to do
    /// Encrypt those files, or have the chart name a Secret that something else supplies, such as an ExternalSecret.
    pub SECRET_IN_BUNDLE = "secret-in-bundle"
}
