use bringup_model::Finding;

use crate::inventory::{Installation, Stored};

bringup_model::rule! {
    /// The stack is on the cluster already, with another environment or another default namespace.
    ///
    /// ## Why it matters
    /// This run creates a separate installation. The existing one is not changed or pruned, and keeps running.
    ///
    /// ## What to do
    /// Nothing, if both are meant to run. To move a stack, apply it in its new place, and then `delete` it with the
    /// `--env` and the `-n` of the old one.
    pub SECOND_INSTALLATION = "second-installation"
}

pub(crate) fn report(new: &Installation, siblings: &[Stored]) -> Option<Finding> {
    let others: Vec<String> = siblings.iter().map(|it| it.installation.to_string()).collect();
    let message = format!("{new} is a new installation, beside {}", others.join(" and "));
    (!others.is_empty()).then(|| SECOND_INSTALLATION.note(message))
}
