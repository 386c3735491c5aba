bringup_model::rule! {
    /// bringup can't write to an output file, such as a report or a bundle, or to standard output.
    ///
    /// ## What to do
    /// Choose a path in a folder that exists and that you can write to.
    pub(crate) CANNOT_WRITE = "cannot-write"
}
