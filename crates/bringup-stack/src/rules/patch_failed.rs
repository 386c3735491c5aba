use bringup_model::{Finding, ObjectKey, Span};

bringup_model::rule! {
    /// A patch doesn't fit an object that it targets.
    ///
    /// ## Why it matters
    /// The object would be installed without the change.
    ///
    /// ## What to do
    /// Compare the patch with the object that `bringup render` prints without it. In a `merge`, each item of a list such
    /// as `containers` needs the field that identifies it, usually `name`.
    pub PATCH_FAILED = "patch-failed"
}

pub(crate) fn report(key: &ObjectKey, patch: &Span, cause: &str) -> Finding {
    PATCH_FAILED
        .error(format!("the patch doesn't fit {key}: {cause}"))
        .about(key.clone())
        .label(patch.clone(), "")
        .help("correct the patch or narrow its `target`; without it, `bringup render` shows the object")
}
