use bringup_model::{Component, Deferral, Finding};

bringup_model::rule! {
    /// A component is a playbook, registers nodes, or reads a playbook's outputs, and so has no objects that a bundle could hold.
    ///
    /// ## What to do
    /// Run the playbook by other means, and bundle the other components with `--only`.
    pub CANNOT_BUNDLE = "cannot-bundle"
}

pub(crate) fn check(component: &Component) -> Option<Finding> {
    let why = match component.deferral.as_ref()? {
        Deferral::Lookup(_) => return None,
        Deferral::Playbook => "it is a playbook",
        Deferral::Nodes => "it registers nodes with OpenCHAMI",
        Deferral::Outputs => "it reads a playbook's outputs",
    };
    let finding = CANNOT_BUNDLE.error(format!("`{}` can't go into a bundle: {why}", component.name));
    Some(
        finding
            .in_component(&component.name)
            .label(component.declared.clone(), "")
            .help("select the other components with `--only`"),
    )
}
