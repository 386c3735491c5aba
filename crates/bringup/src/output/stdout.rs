//! Standard output, which remembers that a write has failed.

use std::fs::File;
use std::io::{self, ErrorKind};
use std::os::fd::AsFd;
use std::sync::OnceLock;

/// A failed write stops nothing, so that an install in progress is finished.
#[derive(Default)]
pub(super) struct Stdout {
    first_error: OnceLock<io::Error>,
}

impl Stdout {
    /// What follows a lost part is dropped, so that the output has no gap.
    pub(super) fn write(&self, write: impl FnOnce(File) -> io::Result<()>) {
        let stdout = io::stdout().lock();
        // The standard library's own handle takes a descriptor that isn't open for writing for a success.
        if self.first_error.get().is_none()
            && let Err(error) = stdout.as_fd().try_clone_to_owned().and_then(|fd| write(fd.into()))
        {
            _ = self.first_error.set(error);
        }
    }

    /// A reader that has closed the pipe, as `head` does, wants no more.
    pub(super) fn error(&self) -> Option<&io::Error> {
        self.first_error.get().filter(|error| error.kind() != ErrorKind::BrokenPipe)
    }
}
