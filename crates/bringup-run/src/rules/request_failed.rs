bringup_model::rule! {
    /// The API server refused a request that bringup needs for its own work.
    ///
    /// ## Why it matters
    /// bringup keeps its lock and inventory in `bringup-system`, keeps Helm's release records beside each release, and
    /// watches what it waits for.
    ///
    /// ## What to do
    /// Read the API server's message. If you lack permissions in `bringup-system`, choose another namespace with
    /// `--state-namespace`.
    pub REQUEST_FAILED = "request-failed"
}
