bringup_model::rule! {
    /// A file that the command was asked to write, such as a report or a part of a bundle, can't be written, or
    /// standard output can't.
    ///
    /// ## What to do
    /// Name a place in a folder that exists and that you may write to.
    pub(crate) CANNOT_WRITE = "cannot-write"
}
