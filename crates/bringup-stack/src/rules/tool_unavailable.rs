bringup_model::rule! {
    /// A program that renders part of the stack can't be run.
    ///
    /// ## Why it matters
    /// Charts and kustomizations are rendered by the real `helm` and `kustomize`, so that the objects are exactly theirs.
    ///
    /// ## What to do
    /// Install the program and put it on `PATH`, or let bringup reach the conda-forge channel once to fetch it.
    pub TOOL_UNAVAILABLE = "tool-unavailable"
}
