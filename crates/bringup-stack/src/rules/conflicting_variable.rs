use bringup_model::{Finding, Span};

bringup_model::rule! {
    /// Two sources with the same precedence give a variable different values.
    ///
    /// ## Why it matters
    /// bringup doesn't let the order of files decide, because one value would be silently ignored.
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
