bringup_model::rule! {
    /// `bringup why` couldn't read some kind of object, so it may have missed a cause.
    ///
    /// ## Why it matters
    /// The usual `view` role can't read Nodes, Secrets or webhook configurations. Without Secrets, pending Helm
    /// releases are missed. If a broken conversion webhook makes a kind unreadable, this is a warning.
    ///
    /// ## What to do
    /// Ask for `get` and `list` on the kinds that are named, or restore the webhook's backend.
    pub NOT_INSPECTED = "not-inspected"
}
