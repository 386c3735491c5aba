bringup_model::rule! {
    /// A payload's file is a Go template that can't be rendered, so its objects are left out.
    ///
    /// ## Why it matters
    /// The cluster-version operator skips such a file too, and installs the rest.
    ///
    /// ## What to do
    /// Give the payload the `releaseImage` or the `images` that the template reads.
    pub SKIPPED_TEMPLATE = "skipped-template"
}
