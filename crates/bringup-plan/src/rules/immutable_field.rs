bringup_model::rule! {
    /// An upgrade changes a field that can't change once the object exists.
    ///
    /// ## Why it matters
    /// The API server would refuse the change halfway through the upgrade. Examples are a workload's selector, a
    /// running Job's template and a StatefulSet's claim templates. bringup automatically recreates only role bindings
    /// and finished Jobs, since recreating anything else would lose pods or data.
    ///
    /// ## What to do
    /// Keep the live value, give the object a new name, or delete it before the upgrade.
    pub IMMUTABLE_FIELD = "immutable-field"
}
