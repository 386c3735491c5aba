bringup_model::rule! {
    /// There is no revision to roll back to.
    ///
    /// ## Why it matters
    /// Only a stack with a name has revisions, and the last ten are kept. A revision whose run was interrupted lacks the
    /// components that it was changing.
    ///
    /// ## What to do
    /// Choose one of those that `bringup history` lists, or apply the stack's earlier files.
    pub NO_SUCH_REVISION = "no-such-revision"
}
