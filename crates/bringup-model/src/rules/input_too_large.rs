crate::rule! {
    /// An input is past one of bringup's limits.
    ///
    /// ## Why it matters
    /// A file may hold 64 MiB. A YAML document may nest 120 levels deep, and the aliases of one file may expand to
    /// 16 MiB. Real stacks stay far below these, and input past them could exhaust the machine's memory.
    ///
    /// ## What to do
    /// Split the file, or look for aliases that repeat each other.
    pub INPUT_TOO_LARGE = "input-too-large"
}
