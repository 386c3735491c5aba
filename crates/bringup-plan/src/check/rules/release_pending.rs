use bringup_model::{Json, ObjectKey};

use crate::check::outlook::Outlook;
use crate::check::report::Report;
use crate::release;

bringup_model::rule! {
    /// A Helm release's newest revision is still `pending-install`, `pending-upgrade` or `pending-rollback`.
    ///
    /// ## Why it matters
    /// That state is Helm's lock, and it never expires. Either Helm is at work right now, or it was killed. bringup
    /// itself never leaves a revision pending.
    ///
    /// ## What to do
    /// Make sure that no Helm is running. Then run `helm rollback`, or delete that revision's Secret.
    pub RELEASE_PENDING = "release-pending"
}

pub(super) fn check(outlook: &Outlook, report: &mut Report) {
    for (component, release) in outlook.plan.components().filter_map(|(_, it)| Some((it, it.release.as_ref()?))) {
        let Some(newest) = release::records(&outlook.plan.facts, &release.namespace, &release.name).pop() else {
            continue;
        };
        let Some(status) = newest.label("status").filter(|it| it.starts_with("pending")) else { continue };
        let finding = RELEASE_PENDING
            .error(format!(
                "revision {} of the Helm release `{}/{}` is `{status}`",
                release::revision_of(newest),
                release.namespace,
                release.name
            ))
            .label(component.declared.clone(), "")
            .in_component(&component.name)
            .note(format!(
                "another operation has been in progress since {}",
                newest.text("metadata.creationTimestamp").unwrap_or("it began")
            ))
            .help(format!("if no Helm is running, roll the release back, or delete {}", ObjectKey::of(newest)));
        report.add(finding);
    }
}
