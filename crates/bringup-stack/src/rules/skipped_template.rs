use bringup_model::{Finding, Span};

bringup_model::rule! {
    /// A payload's file is a Go template that can't be rendered, so its objects are left out.
    ///
    /// ## Why it matters
    /// The cluster-version operator skips such a file too, and installs the rest.
    ///
    /// ## What to do
    /// Give the payload the `releaseImage` or the `images` that the template reads.
    pub SKIPPED_TEMPLATE = "skipped-template"
}

pub(crate) fn report(action: Span, cause: &str) -> Finding {
    SKIPPED_TEMPLATE.warning(format!("`{}` is skipped: {cause}", action.source.name)).label(action, "").help(
        "give the component's `payload` the `releaseImage` or `images` that it reads, or write the value into the file",
    )
}
