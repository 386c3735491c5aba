bringup_model::rule! {
    /// The API server doesn't answer.
    ///
    /// ## Why it matters
    /// At first contact bringup gives up at once, and nothing is written. During an install it waits two minutes for a
    /// server that is restarting.
    ///
    /// ## What to do
    /// Check the context and the network, and run the command again. An interrupted install carries on where it stopped.
    pub CLUSTER_UNREACHABLE = "cluster-unreachable"
}
