bringup_model::rule! {
    /// The API server doesn't accept the credentials, or the credential plugin gave none.
    ///
    /// ## Why it matters
    /// Nothing can be read or written. The usual cause is an expired token or certificate.
    ///
    /// ## What to do
    /// Log in again with your platform's tool, and check with `kubectl auth whoami`.
    pub CREDENTIALS_REFUSED = "credentials-refused"
}
