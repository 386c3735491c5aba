bringup_model::rule! {
    /// The file that `--snapshot` names can't be read, is damaged, or has a newer format.
    ///
    /// ## Why it matters
    /// With an incomplete snapshot, the check would report objects as missing that the cluster has.
    ///
    /// ## What to do
    /// Write the file again with `bringup snapshot FILE`.
    pub INVALID_SNAPSHOT = "invalid-snapshot"
}
