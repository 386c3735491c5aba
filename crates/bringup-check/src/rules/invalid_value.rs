bringup_model::rule! {
    /// An object breaks a rule of its kind: a required field, a range, a pattern or a CEL rule.
    ///
    /// ## Why it matters
    /// The API server would refuse the object partway through the install. bringup finds this with a dry run. Without a
    /// cluster, it checks CRD schemas and the most common rules of built-in kinds.
    ///
    /// ## What to do
    /// Change the field as the message says.
    pub INVALID_VALUE = "invalid-value"
}
