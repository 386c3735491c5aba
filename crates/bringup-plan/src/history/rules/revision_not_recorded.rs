use bringup_model::{Finding, Severity};

bringup_model::rule! {
    /// The run couldn't record its revision, and continued anyway.
    ///
    /// ## Why it matters
    /// You can't roll back to this state, and `bringup history` won't show it. This is a note if the credentials lack
    /// permission, and otherwise a warning.
    ///
    /// ## What to do
    /// Let the credentials list, get, create, patch and delete Secrets in the state namespace.
    pub REVISION_NOT_RECORDED = "revision-not-recorded"
}

pub fn report(cause: &str, is_forbidden: bool) -> Finding {
    let severity = if is_forbidden { Severity::Note } else { Severity::Warning };
    REVISION_NOT_RECORDED.finding(severity, "the stack's history could not be kept up to date").note(cause)
}
