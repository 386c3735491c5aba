bringup_model::rule! {
    /// An OpenCHAMI service can't be reached, refused a request, or doesn't give back what was written.
    ///
    /// ## Why it matters
    /// The nodes may be only partly registered. Components that depend on this one are not installed.
    ///
    /// ## What to do
    /// Fix the cause and apply again, which continues where it stopped. If the gateway's certificate is from a private
    /// CA, set `ca` to the CA's file, and use the host name in the certificate. The legacy BSS and cloud-init server
    /// are not supported.
    pub OPENCHAMI_FAILED = "openchami-failed"
}
