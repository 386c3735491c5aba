bringup_model::rule! {
    /// The API server refused an object during the install.
    ///
    /// ## Why it matters
    /// `check` couldn't predict this, usually because the refusal comes from a webhook, a policy or a CRD that the
    /// stack itself installs. bringup skips what depends on the object, and installs the rest.
    ///
    /// ## What to do
    /// Correct the object as the API server's message says, and apply again.
    pub WRITE_REFUSED = "write-refused"
}
