use bringup_model::{Finding, Span};

bringup_model::rule! {
    /// Two sources of one layer give a variable different values.
    ///
    /// ## Why it matters
    /// If the order of files decided, one of them would silently lose, and what reads it would act on the wrong value.
    ///
    /// ## What to do
    /// Rename one of them, or remove one. To override a value on purpose, use an environment or `--set`.
    pub CONFLICTING_VARIABLE = "conflicting-variable"
}

pub(crate) fn report(name: &str, first: Span, second: Span) -> Finding {
    let message = if first.source.name == second.source.name {
        format!("`{name}` has two values in `{}`", first.source.name)
    } else {
        format!("`{name}` has one value in `{}` and another in `{}`", first.source.name, second.source.name)
    };
    CONFLICTING_VARIABLE
        .error(message)
        .label(second, "this differs")
        .label(first, "from this")
        .help("rename one of them, or move the one that should win to an environment")
}
