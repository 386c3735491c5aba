bringup_model::rule! {
    /// A variable is written like a version, and YAML reads it as a shorter number.
    ///
    /// ## Why it matters
    /// `580.10` becomes `580.1`, which is another version.
    ///
    /// ## What to do
    /// Put it in quotes. If you mean the number, leave out the trailing zero.
    pub AMBIGUOUS_NUMBER = "ambiguous-number"
}
