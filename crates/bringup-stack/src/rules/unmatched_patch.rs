bringup_model::rule! {
    /// A patch's target matches no object of its component.
    ///
    /// ## Why it matters
    /// After a chart renames an object, the change that you rely on would silently stop being made.
    ///
    /// ## What to do
    /// Correct the target, or remove the patch. `bringup render` prints the component's objects.
    pub UNMATCHED_PATCH = "unmatched-patch"
}
