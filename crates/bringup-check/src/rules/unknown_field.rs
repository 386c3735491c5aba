bringup_model::rule! {
    /// An object has a field that its kind's schema doesn't declare.
    ///
    /// ## Why it matters
    /// Server-side apply refuses the whole object. Other tools silently drop the field, so the setting never takes
    /// effect. A custom resource is checked against the stack's CRD, or else the cluster's.
    ///
    /// ## What to do
    /// Correct the spelling or the indentation. If the field is new, upgrade the CRD or the cluster first.
    pub UNKNOWN_FIELD = "unknown-field"
}
