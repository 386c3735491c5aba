//! Takes programs out of a conda package.

use std::fs::{File, OpenOptions};
use std::io::{self, BufReader, Read};
use std::os::unix::fs::OpenOptionsExt;
use std::path::Path;

/// Writes each of `programs` into `folder`. No path in the archive is ever used as a destination.
pub(crate) fn unpack(archive: &Path, programs: &[&str], folder: &Path) -> io::Result<()> {
    let file = BufReader::new(File::open(archive)?);
    if archive.extension().is_some_and(|extension| extension == "bz2") {
        return take_programs(bzip2::bufread::MultiBzDecoder::new(file), programs, folder);
    }
    // A `.conda` file is a zip that holds the files as `pkg-NAME.tar.zst`.
    let mut zip = zip::ZipArchive::new(file)?;
    let inner = format!("pkg-{}.tar.zst", archive.file_stem().unwrap_or_default().display());
    take_programs(zstd::Decoder::new(zip.by_name(&inner)?)?, programs, folder)
}

fn take_programs(tar: impl Read, programs: &[&str], folder: &Path) -> io::Result<()> {
    let mut missing = programs.to_vec();
    for entry in tar::Archive::new(tar).entries()? {
        let mut entry = entry?;
        let path = entry.path()?.into_owned();
        let wanted = missing.iter().position(|program| path == Path::new("bin").join(program));
        if let Some(index) = wanted.filter(|_| entry.header().entry_type().is_file()) {
            let program = folder.join(missing.swap_remove(index));
            let mut file = OpenOptions::new().write(true).create_new(true).mode(0o755).open(program)?;
            io::copy(&mut entry, &mut file)?;
            file.sync_all()?;
        }
        if missing.is_empty() {
            return Ok(());
        }
    }
    Err(io::Error::other(format!("it has no `{}`", missing.join("`, `"))))
}
