bringup_model::rule! {
    /// `bringup.lock` lacks a chart that the stack asks for, or under `--locked` there is no such file.
    ///
    /// ## Why it matters
    /// The chart is then fetched in whatever version its repository has today, with no digest to verify it against.
    /// This is a warning, or an error with `--locked`.
    ///
    /// ## What to do
    /// Run `bringup lock`, and commit the file.
    pub STALE_LOCK_FILE = "stale-lock-file"
}
