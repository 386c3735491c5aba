crate::rule! {
    /// A map gives one key two different values.
    ///
    /// ## Why it matters
    /// bringup keeps the last value, as kubectl and Helm do, so the first is silently lost. Stricter readers, such as
    /// Flux's post-renderer, refuse the file.
    ///
    /// ## What to do
    /// Remove the value that you don't mean.
    pub DUPLICATE_KEY = "duplicate-key"
}
