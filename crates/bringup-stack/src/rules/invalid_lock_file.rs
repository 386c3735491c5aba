bringup_model::rule! {
    /// `bringup.lock` is not as `bringup lock` writes it, or a newer bringup wrote it.
    ///
    /// ## What to do
    /// Restore it from version control, or delete it and run `bringup lock`.
    pub(crate) INVALID_LOCK_FILE = "invalid-lock-file"
}
