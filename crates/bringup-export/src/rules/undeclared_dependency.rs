bringup_model::rule! {
    /// One release needs another, and the order declared for helmfile, Flux or Argo CD doesn't say so.
    ///
    /// ## Why it matters
    /// Such an install passes on a cluster that has most of it already, and fails on a fresh one. It is an error where the
    /// declared order is the wrong way round for a kind, which then is never served. A fail-closed webhook needs an order even
    /// with releases that only stand by: they may go before it or after it, but not beside it.
    ///
    /// ## What to do
    /// Add the `needs`, the `dependsOn` or the sync wave that the finding names. `bringup bundle` writes a complete order.
    pub UNDECLARED_DEPENDENCY = "undeclared-dependency"
}
