use std::fmt::Display;
use std::path::Path;

use bringup_model::{Finding, quoted_list};

bringup_model::rule! {
    /// A bundle would overwrite or remove a file that bringup didn't write, or one that was edited since.
    ///
    /// ## Why it matters
    /// bringup recognises its own files by the checksums in `bringup.sha256`. To avoid losing your work, it changes
    /// nothing in the folder.
    ///
    /// ## What to do
    /// Make the edit in the stack and delete the file, or name another folder with `--out`.
    pub(crate) FOREIGN_FILE = "foreign-file"
}

pub(crate) fn report(folder: &Path, files: &[impl Display]) -> Finding {
    FOREIGN_FILE
        .error(format!(
            "`{}` has {}, which bringup didn't write or which was edited since",
            folder.display(),
            quoted_list(files)
        ))
        .help("move those files away, or name another folder with `--out`")
}
