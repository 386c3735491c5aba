bringup_model::rule! {
    /// A component's variable hides a stack variable of the same name.
    ///
    /// ## Why it matters
    /// The name would mean one thing in this component and another everywhere else, and `--set` would not reach it.
    ///
    /// ## What to do
    /// Rename it, or list the name under the component's `shadows`.
    pub SHADOWED_VARIABLE = "shadowed-variable"
}
