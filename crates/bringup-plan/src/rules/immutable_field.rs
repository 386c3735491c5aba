bringup_model::rule! {
    /// An upgrade changes a field that can't change once the object exists.
    ///
    /// ## Why it matters
    /// The API server refuses the write halfway through the upgrade. Such fields are a workload's selector, a running
    /// Job's template, a StatefulSet's claim templates, a class's settings, and those that a CRD's rules pin. bringup
    /// recreates only role bindings and finished Jobs unasked, since anything else would lose pods or data.
    ///
    /// ## What to do
    /// Keep the live value, give the object a new name, or delete it before the upgrade.
    pub IMMUTABLE_FIELD = "immutable-field"
}
