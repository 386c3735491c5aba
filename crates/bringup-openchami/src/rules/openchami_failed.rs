bringup_model::rule! {
    /// An OpenCHAMI service can't be reached, refused a request, or doesn't give back what was written.
    ///
    /// ## Why it matters
    /// The nodes may be registered only in part. What needs the component is not installed.
    ///
    /// ## What to do
    /// Correct the cause that is named, and apply again, which goes on from what the services hold. The gateway's certificate
    /// is from a private authority: give its file as `ca`, and use the host name that the certificate has. The legacy BSS and
    /// cloud-init server are not supported.
    pub OPENCHAMI_FAILED = "openchami-failed"
}
