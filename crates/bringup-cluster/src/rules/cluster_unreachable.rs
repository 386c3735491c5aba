bringup_model::rule! {
    /// The API server doesn't answer.
    ///
    /// ## Why it matters
    /// If the first request fails, bringup stops without changing anything. During an install it waits two minutes in
    /// case the server is restarting.
    ///
    /// ## What to do
    /// Check the context and the network, and run the command again. An interrupted install carries on where it stopped.
    pub CLUSTER_UNREACHABLE = "cluster-unreachable"
}
