use bringup_model::{Finding, Span};

bringup_model::rule! {
    /// The kubeconfig points to a different cluster from the one that the stack or its environment is pinned to.
    ///
    /// ## Why it matters
    /// The current context is easily the wrong one. `apply` and `delete` refuse before they change anything, and no flag
    /// overrides that.
    ///
    /// ## What to do
    /// Choose the pinned cluster with `--context` or `--kubeconfig`, or this cluster's environment with `--env`. If the
    /// cluster was rebuilt, change `cluster` in the stack file.
    pub WRONG_CLUSTER = "wrong-cluster"
}

pub(crate) fn report(pin: &Span, what: &str, pinned: &str, found: &str) -> Finding {
    WRONG_CLUSTER
        .error(format!("the stack is pinned to the {what} `{pinned}`, but the current one is `{found}`"))
        .label(pin.clone(), "")
        .help("choose its cluster with `--context`, or another `--env`")
}
