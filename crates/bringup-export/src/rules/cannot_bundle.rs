bringup_model::rule! {
    /// A component is a playbook, or reads a playbook's outputs, and so has no objects that a bundle could hold.
    ///
    /// ## What to do
    /// Run the playbook by other means, and bundle the other components with `--only`.
    pub CANNOT_BUNDLE = "cannot-bundle"
}
