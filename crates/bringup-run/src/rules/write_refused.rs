bringup_model::rule! {
    /// The API server refused an object during the install.
    ///
    /// ## Why it matters
    /// `check` couldn't foresee this, usually because the verdict comes from a webhook, a policy or a CRD that the stack
    /// itself installs. What depends on the object is held back, and all else is finished.
    ///
    /// ## What to do
    /// Correct the object as the server's words say, and apply again.
    pub WRITE_REFUSED = "write-refused"
}
