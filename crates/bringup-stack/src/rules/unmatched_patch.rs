use bringup_model::{Finding, Object, ObjectPattern, Spanned};

use crate::error::suggest;

bringup_model::rule! {
    /// A patch's target matches no object of its component.
    ///
    /// ## Why it matters
    /// After a chart renames an object, the change that you rely on would silently stop being made.
    ///
    /// ## What to do
    /// Correct the target, or remove the patch. `bringup render` prints the component's objects.
    pub UNMATCHED_PATCH = "unmatched-patch"
}

pub(crate) fn report(target: &Spanned<ObjectPattern>, objects: &[Object]) -> Finding {
    let finding = UNMATCHED_PATCH.error(format!("`{}` matches no object of this component", target.value));
    let of_kind = ObjectPattern { namespace: None, name: None, ..target.value.clone() };
    let mut names: Vec<String> = objects
        .iter()
        .filter(|object| of_kind.matches(&object.key))
        .map(|object| format!("{}/{}", object.key.kind.kind, object.key.name))
        .collect();
    if names.is_empty() {
        names = objects.iter().map(|object| object.key.kind.kind.to_string()).collect();
    }
    names.sort();
    names.dedup();
    suggest(finding.label(target.span.clone(), ""), &target.value.to_string(), names.iter().map(String::as_str))
}
