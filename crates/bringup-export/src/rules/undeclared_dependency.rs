bringup_model::rule! {
    /// One release needs another, and the order declared for helmfile, Flux or Argo CD doesn't say so.
    ///
    /// ## Why it matters
    /// Such an install works on a cluster that has the dependency already, and fails on a fresh one. It is an error if
    /// a custom resource is ordered before its CRD. A fail-closed webhook also affects unrelated releases whose objects
    /// it matches: they can be installed before or after it, but not at the same time.
    ///
    /// ## What to do
    /// Add the `needs`, the `dependsOn` or the sync wave that the finding names. `bringup bundle` writes a complete order.
    pub UNDECLARED_DEPENDENCY = "undeclared-dependency"
}
