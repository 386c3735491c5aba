use bringup_model::{Finding, Span};

bringup_model::rule! {
    /// A variable uses the wrong syntax for its file, so it isn't substituted.
    ///
    /// ## Why it matters
    /// The stack file uses `${{ name }}`, a `.j2` file uses `{{ name }}`, and plain manifests support neither. With the
    /// wrong syntax the install succeeds, but a password becomes the literal text `{{ password }}`, or a count becomes
    /// `$8`.
    ///
    /// ## What to do
    /// Use the syntax for that file. If the braces are meant for another tool, allow this finding.
    pub LITERAL_VARIABLE = "literal-variable"
}

#[derive(Clone, Copy)]
pub(crate) enum FileKind {
    Stack,
    Template,
    Manifest,
}

/// The first such place in the text. `is_variable` knows the names that could be meant.
pub(crate) fn check(text: &Span, kind: FileKind, is_variable: &dyn Fn(&str) -> bool) -> Option<Finding> {
    let whole = text.text();
    let (at, name) = whole.match_indices("{{").find_map(|(at, braces)| {
        let has_dollar = whole[..at].ends_with('$');
        let name = whole[at + braces.len()..].trim_start().split(|c: char| !c.is_alphanumeric() && c != '_').next()?;
        let is_wrong = has_dollar != matches!(kind, FileKind::Stack) && is_variable(name);
        is_wrong.then(|| (at - usize::from(has_dollar), name))
    })?;
    let written = &whole[at..at + whole[at..].find("}}")? + "}}".len()];
    let (message, help) = match kind {
        FileKind::Stack => (format!("the variable `{name}` is not filled in here"), format!("write `${written}`")),
        FileKind::Template => (
            format!("a `$` stays in front of the value of `{name}`"),
            format!("in a `.j2` file, write `{}`", &written[1..]),
        ),
        FileKind::Manifest => (
            format!("the variable `{name}` is not filled in here, since only `.j2` files are templates"),
            format!("add `.j2` to the file's name, and write `{}`", &written[1..]),
        ),
    };
    let start = text.range.start + at;
    Some(LITERAL_VARIABLE.warning(message).label(text.source.span(start..start + written.len()), "").help(help))
}
