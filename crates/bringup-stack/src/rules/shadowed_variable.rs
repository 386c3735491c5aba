use bringup_model::{Finding, Span};

bringup_model::rule! {
    /// A component's variable hides a stack variable of the same name.
    ///
    /// ## Why it matters
    /// The name would mean one thing in this component and another everywhere else, and `--set` would not reach it.
    ///
    /// ## What to do
    /// Rename it, or list the name under the component's `shadows`.
    pub SHADOWED_VARIABLE = "shadowed-variable"
}

pub(crate) fn report(component: &str, name: &str, own: &Span, outer: &Span) -> Finding {
    SHADOWED_VARIABLE
        .error(format!("the variable `{name}` of `{component}` hides the stack variable of the same name"))
        .in_component(component)
        .label(own.clone(), "the component's")
        .label(outer.clone(), "the stack's")
        .help(format!("rename it, or give the component `shadows: [{name}]`"))
}
