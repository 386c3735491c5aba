bringup_model::rule! {
    /// A file or folder is missing, can't be read, or holds nothing to install.
    ///
    /// ## Why it matters
    /// Going on without it would install part of the stack, and could prune what it installed before.
    ///
    /// ## What to do
    /// Check the path. Paths in a stack file are relative to that file, and paths after `-f` to the current folder.
    pub UNREADABLE_INPUT = "unreadable-input"
}
