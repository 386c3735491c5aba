bringup_model::rule! {
    /// A secret variable's environment variable is unset, or its command failed.
    ///
    /// ## Why it matters
    /// bringup never invents a secret, and never installs an empty one.
    ///
    /// ## What to do
    /// Export the variable, or run the command yourself to see why it fails. Where no real secret is needed, as for
    /// `check` in CI, give a stand-in with `--set`.
    pub SECRET_UNAVAILABLE = "secret-unavailable"
}
