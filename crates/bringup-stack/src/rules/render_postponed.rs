bringup_model::rule! {
    /// A component's objects can't be known until other components are installed.
    ///
    /// ## Why it matters
    /// It reads a playbook's outputs, or its chart can't render until `lookup` finds what the stack installs. It is
    /// checked at its turn, so a fault in it shows only after others have been written.
    ///
    /// ## What to do
    /// Nothing, if that is what you mean. List what others need from it under `provides`.
    pub RENDER_POSTPONED = "render-postponed"
}
