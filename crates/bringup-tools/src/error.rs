use std::io;
use std::path::{Path, PathBuf};

use crate::Tool;

/// A program is not installed, and fetching it failed.
#[derive(Debug, thiserror::Error)]
#[error(
    "`{tool}` is missing and could not be fetched; install version {}.{} or later and put it on `PATH`",
    tool.oldest().0,
    tool.oldest().1
)]
pub struct Error {
    pub tool: Tool,
    pub source: FetchError,
}

#[derive(Debug, thiserror::Error)]
pub enum FetchError {
    #[error("there is no pinned build for {} on {}", std::env::consts::OS, std::env::consts::ARCH)]
    NoBuild,
    /// The address is left out, since a mirror's may hold a password.
    #[error(
        "could not download `{file}` from the conda-forge channel (`BRINGUP_CONDA_MIRROR` names a mirror): {cause}"
    )]
    Download { file: &'static str, cause: io::Error },
    #[error("the download of `{file}` does not have the pinned SHA-256 checksum, and was discarded")]
    Checksum { file: &'static str },
    #[error("could not unpack `{file}`: {cause}")]
    Unpack { file: &'static str, cause: io::Error },
    #[error("could not write to `{}` (`BRINGUP_CACHE_DIR` moves the cache): {cause}", path.display())]
    Cache { path: PathBuf, cause: io::Error },
}

impl FetchError {
    pub(crate) fn cache(path: &Path) -> impl Fn(io::Error) -> Self {
        |cause| Self::Cache { path: path.to_owned(), cause }
    }
}
