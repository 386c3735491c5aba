bringup_model::rule! {
    /// An expression or a `.j2` template can't be evaluated.
    ///
    /// ## Why it matters
    /// bringup can't render the stack without its value. Evaluation time and result size are limited, to stop runaway
    /// loops.
    ///
    /// ## What to do
    /// Correct the marked expression. `docs/variables.md` lists the filters and the limits.
    pub INVALID_EXPRESSION = "invalid-expression"
}
