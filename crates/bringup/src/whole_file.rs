//! Writes a file whole, or leaves it as it was, even on a full disk.

use std::fs::{self, Permissions};
use std::io::{self, Write};
use std::os::unix::fs::PermissionsExt;
use std::path::Path;

pub(crate) const USUAL_MODE: u32 = 0o666;

pub(crate) fn write(path: &Path, bytes: &[u8], mode: u32) -> io::Result<()> {
    // Renaming would replace a link or a device, such as `/dev/stdout`.
    if path.symlink_metadata().is_ok_and(|it| !it.is_file()) {
        return fs::write(path, bytes);
    }
    let folder = Path::new(".").join(path).with_file_name("");
    let mut draft = tempfile::Builder::new().permissions(Permissions::from_mode(mode)).tempfile_in(folder)?;
    draft.as_file_mut().write_all(bytes)?;
    Ok(draft.persist(path).map(drop)?)
}
