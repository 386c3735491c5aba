bringup_model::rule! {
    /// An expression reads a name that has no value there.
    ///
    /// ## Why it matters
    /// An empty value in its place would give objects that look valid and are wrong.
    ///
    /// ## What to do
    /// Correct the name, or define it under `vars`. Another component's value is read as `outputs.COMPONENT.NAME`. For an
    /// optional value, write `name | default(...)`.
    pub UNDEFINED_VARIABLE = "undefined-variable"
}
