bringup_model::rule! {
    /// A component's objects can't be known until other components are installed.
    ///
    /// ## Why it matters
    /// The component reads a playbook's outputs, or its chart uses `lookup` to find something that the stack installs.
    /// It is checked just before it is installed, so its errors appear only after other components have been applied.
    ///
    /// ## What to do
    /// Nothing, if that is intended. If other components need objects from it, list those under its `provides`.
    pub RENDER_POSTPONED = "render-postponed"
}
