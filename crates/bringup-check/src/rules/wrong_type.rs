bringup_model::rule! {
    /// A field's value is of the wrong type, or is not the quantity or base64 that it should be.
    ///
    /// ## Why it matters
    /// The API server can't decode the object. Most often YAML is to blame: without quotes, `on`, `no` and `y` are
    /// booleans, and `620.10` is a number that loses its last zero.
    ///
    /// ## What to do
    /// Quote labels, annotations and environment values. bringup doesn't convert them, since the text may be lost already.
    pub WRONG_TYPE = "wrong-type"
}
