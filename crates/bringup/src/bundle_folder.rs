//! Writes a bundle over an earlier one, and over nothing else.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::io::{self, ErrorKind};
use std::os::unix::fs::MetadataExt;
use std::path::Path;

use bringup_export::{CHECKSUMS, File, checksum, read_checksums};

use crate::failure::Failure;
use crate::rules::foreign_file;
use crate::whole_file;

/// Nothing is touched unless all that is in the way is as an earlier bundle's checksums say.
pub(crate) fn write(folder: &Path, files: &BTreeMap<String, File>) -> Result<(), Failure> {
    let failed = |path: &str, error: io::Error| Failure::cannot_write(&folder.join(path), &error);
    let read = |path: &str| match fs::read(folder.join(path)) {
        Err(error) if error.kind() == ErrorKind::NotFound => Ok(None),
        other => other.map(Some).map_err(|error| failed(path, error)),
    };
    let record = String::from_utf8_lossy(&read(CHECKSUMS)?.unwrap_or_default()).into_owned();
    let earlier = read_checksums(&record);
    let (mut foreign, mut due) = (Vec::new(), Vec::new());
    for path in files.keys().map(String::as_str).chain(earlier.keys().copied()).collect::<BTreeSet<_>>() {
        let is_linked = Path::new(path).ancestors().any(|it| it != Path::new("") && folder.join(it).is_symlink());
        match read(path)? {
            _ if is_linked => foreign.push(path),
            found if found.as_ref() == files.get(path).map(|file| &file.bytes) => {
                // Git doesn't keep a file private.
                let is_open = folder.join(path).metadata().is_ok_and(|file| file.mode() & 0o077 != 0);
                due.extend((is_open && files.get(path).is_some_and(File::is_private)).then_some(path));
            }
            Some(bytes) if path != CHECKSUMS && earlier.get(path) != Some(&checksum(&bytes).as_str()) => {
                foreign.push(path);
            }
            _ => due.push(path),
        }
    }
    if !foreign.is_empty() {
        return Err(Failure::cannot_run(foreign_file::report(folder, &foreign)));
    }
    // The checksums go last, so that after an interruption each file still matches the old bundle or the new.
    due.sort_by_key(|path| *path == CHECKSUMS);
    due.into_iter().try_for_each(|path| replace(folder, path, files.get(path)).map_err(|error| failed(path, error)))
}

fn replace(folder: &Path, path: &str, file: Option<&File>) -> io::Result<()> {
    let whole = folder.join(path);
    let Some(file) = file else {
        fs::remove_file(&whole)?;
        // Only a folder that is empty now can be removed.
        let inner = Path::new(path).ancestors().skip(1).filter(|it| *it != Path::new(""));
        inner.for_each(|it| _ = fs::remove_dir(folder.join(it)));
        return Ok(());
    };
    fs::create_dir_all(whole.parent().unwrap_or(folder))?;
    whole_file::write(&whole, &file.bytes, file.mode)
}
