bringup_model::rule! {
    /// A bundle would overwrite or remove a file that bringup didn't write, or one that was edited since.
    ///
    /// ## Why it matters
    /// bringup knows its own files by `bringup.sha256`. It changes nothing in the folder while another is in the way.
    ///
    /// ## What to do
    /// Make the edit in the stack and delete the file, or name another folder with `--out`.
    pub(crate) FOREIGN_FILE = "foreign-file"
}
