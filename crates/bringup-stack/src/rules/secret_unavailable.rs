use bringup_model::{Finding, Span};

bringup_model::rule! {
    /// A secret variable's environment variable is unset, or its command failed.
    ///
    /// ## Why it matters
    /// bringup never invents a secret, and never installs an empty one.
    ///
    /// ## What to do
    /// Export the variable, or run the command yourself to see why it fails. Where no real secret is needed, as for
    /// `check` in CI, pass a placeholder with `--set`.
    pub SECRET_UNAVAILABLE = "secret-unavailable"
}

pub(crate) fn report(name: &str, span: Span, cause: &str) -> Finding {
    SECRET_UNAVAILABLE
        .error(format!("the secret `{name}` has no value: {cause}"))
        .label(span, "")
        .help(format!("if the real value doesn't matter, pass a placeholder with `--set {name}=stand-in`"))
}
