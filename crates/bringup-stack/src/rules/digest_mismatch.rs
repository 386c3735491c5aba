use bringup_model::{Finding, Span};

bringup_model::rule! {
    /// The digest of a chart or a downloaded manifest doesn't match the one in the lock file or the stack file.
    ///
    /// ## Why it matters
    /// What the server has under that version or URL has been replaced. Nobody has reviewed the new content.
    ///
    /// ## What to do
    /// Find out why it has changed. To accept it, run `bringup lock --update CHART`, or write the new `sha256`.
    pub(crate) DIGEST_MISMATCH = "digest-mismatch"
}

pub(crate) fn report(what: &str, found: &str, expected: Span) -> Finding {
    DIGEST_MISMATCH
        .error(format!("{what} doesn't match its pinned digest"))
        .label(expected, "")
        .note(format!("its digest is `{found}`"))
}
