crate::rule! {
    /// A file is not well-formed YAML or JSON.
    ///
    /// ## Why it matters
    /// Nothing can be checked or installed until all input has been read. Files are UTF-8, or UTF-16 with a byte-order mark.
    ///
    /// ## What to do
    /// Look at the marked line and the one before it. The usual causes are indentation, a tab, an unclosed quote, and
    /// an unquoted value that holds `: ` or starts with `{{`.
    pub INVALID_YAML = "invalid-yaml"
}
