bringup_model::rule! {
    /// An object breaks a rule of its kind: a required field, a range, a pattern or a CEL rule.
    ///
    /// ## Why it matters
    /// The API server refuses it, and by then the objects before it are in. bringup asks the server by a dry run, in the
    /// namespace `default` if the object's own is still to come. Without a cluster it knows the commonest rules of
    /// built-in kinds, and a CRD's whole schema.
    ///
    /// ## What to do
    /// Change the field as the message says.
    pub INVALID_VALUE = "invalid-value"
}
