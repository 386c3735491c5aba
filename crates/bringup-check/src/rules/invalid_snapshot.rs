bringup_model::rule! {
    /// The file that `--snapshot` names can't be read, is damaged, or has a newer format.
    ///
    /// ## Why it matters
    /// A check against half of a cluster's facts would report what is merely missing from the file.
    ///
    /// ## What to do
    /// Write the file again with `bringup snapshot FILE`.
    pub INVALID_SNAPSHOT = "invalid-snapshot"
}
