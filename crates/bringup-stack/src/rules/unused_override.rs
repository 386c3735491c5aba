use bringup_model::{Finding, Span};

bringup_model::rule! {
    /// An environment sets a variable that nothing reads, and whose name is close to another's.
    ///
    /// ## Why it matters
    /// It is probably a misspelled override, so the environment gets the default value.
    ///
    /// ## What to do
    /// Correct the name, or remove it.
    pub UNUSED_OVERRIDE = "unused-override"
}

pub(crate) fn report(name: &str, span: &Span, meant: &str) -> Finding {
    UNUSED_OVERRIDE
        .warning(format!("`{name}` overrides nothing, and nothing reads it"))
        .label(span.clone(), "")
        .help(format!("did you mean `{meant}`?"))
}
