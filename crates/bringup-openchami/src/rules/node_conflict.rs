use bringup_model::{Finding, Span};

bringup_model::rule! {
    /// The mapping file conflicts with OpenCHAMI records that bringup didn't create: a node, a group's boot
    /// configuration or template, or another node's address, name or number.
    ///
    /// ## Why it matters
    /// bringup changes only the records that it created. It uses a record from Omnia, `ochami` or another stack only if
    /// that agrees with the file.
    ///
    /// ## What to do
    /// `--adopt` takes over the records of the nodes and groups that the component lists. It never takes anything from a node
    /// that the file doesn't list: change the cell, or remove that node with the tool that made it.
    pub NODE_CONFLICT = "node-conflict"
}

/// A record that would have to change.
pub(crate) fn foreign(record: &str, owner: Option<&str>, span: Span) -> Finding {
    let whose = owner.map_or_else(|| "bringup didn't create it".to_owned(), |owner| format!("it belongs to `{owner}`"));
    let finding = NODE_CONFLICT.error(format!("{record} would have to change, and {whose}"));
    finding.label(span, "").help("`plan --adopt` shows the change, and `apply --adopt` makes it")
}

/// A value that a node outside the file has.
pub(crate) fn taken(value: &str, holder: &str, span: Span) -> Finding {
    let finding = NODE_CONFLICT.error(format!("{value} belongs to `{holder}`, which the file doesn't list"));
    finding.label(span, "").help("change this cell, or remove that record with the tool that created it")
}
