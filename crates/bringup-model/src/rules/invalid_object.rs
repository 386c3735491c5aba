crate::rule! {
    /// A document is not a Kubernetes object that can be applied.
    ///
    /// ## Why it matters
    /// bringup tells objects apart by `apiVersion`, `kind` and `metadata.name`, and each must be a string.
    /// Only a Helm hook may have a `metadata.generateName` instead of a name.
    ///
    /// ## What to do
    /// Add the missing field, or move a file that is no manifest (a chart's values, say) out of the folder.
    pub INVALID_OBJECT = "invalid-object"
}
