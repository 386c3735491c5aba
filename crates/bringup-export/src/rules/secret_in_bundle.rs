bringup_model::rule! {
    /// A file of the bundle holds the value of a secret variable (a warning), or a Secret with its values (a note).
    ///
    /// ## Why it matters
    /// Bundles get committed. These files are readable by their owner alone, but version control doesn't keep that.
    /// With `--strict`, a bundle that would hold a secret variable's value is not written.
    ///
    /// ## What to do
    /// Encrypt those files, or have the chart name a Secret that something else supplies, such as an ExternalSecret.
    pub SECRET_IN_BUNDLE = "secret-in-bundle"
}
