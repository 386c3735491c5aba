bringup_model::rule! {
    /// An expression or a `.j2` template can't be evaluated.
    ///
    /// ## Why it matters
    /// Its value is unknown. Expressions also stop at a limit of work and of size, so that a runaway loop ends quickly.
    ///
    /// ## What to do
    /// Correct the marked expression. `docs/variables.md` lists the filters and the limits.
    pub INVALID_EXPRESSION = "invalid-expression"
}
