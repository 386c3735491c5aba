//! One folder for each package. A folder appears by a rename, so it is whole if it is there.

use std::fs::{self, File};
use std::io;
use std::path::{Path, PathBuf};

use crate::package::Package;
use crate::{FetchError, Reporter, archive, download};

/// The folder with the package's programs, which are fetched unless this or another process has done so.
pub(crate) fn ensure(
    root: &Path,
    package: &Package,
    channel: &str,
    reporter: &dyn Reporter,
) -> Result<PathBuf, FetchError> {
    let name = format!("{}-{}", package.name.replace(' ', "-"), &package.sha256[..8]);
    let folder = root.join(&name);
    let is_whole = || package.programs.iter().all(|program| folder.join(program).is_file());
    if is_whole() {
        return Ok(folder);
    }
    let _lock = lock(root, &name).map_err(FetchError::cache(root))?;
    if is_whole() {
        return Ok(folder);
    }

    let partial = root.join(format!("{name}.partial"));
    for leftover in [&partial, &folder].into_iter().filter(|leftover| leftover.exists()) {
        fs::remove_dir_all(leftover).map_err(FetchError::cache(leftover))?;
    }
    reporter.on_download_start(package.name, package.size);
    let fetched = fetch(&partial, package, channel, reporter);
    reporter.on_download_end(package.name);
    if fetched.is_err() {
        // The next try would remove it too.
        fs::remove_dir_all(&partial).ok();
    }
    fetched?;
    fs::rename(&partial, &folder).map_err(FetchError::cache(&folder))?;
    Ok(folder)
}

/// The system lets go of the lock when its holder ends, however that happens.
fn lock(root: &Path, name: &str) -> io::Result<File> {
    fs::create_dir_all(root)?;
    let file = File::create(root.join(format!("{name}.lock")))?;
    file.lock()?;
    Ok(file)
}

fn fetch(folder: &Path, package: &Package, channel: &str, reporter: &dyn Reporter) -> Result<(), FetchError> {
    fs::create_dir(folder).map_err(FetchError::cache(folder))?;
    let file = folder.join(package.file);
    download::download(channel, package, &file, reporter)?;
    archive::unpack(&file, package.programs, folder)
        .map_err(|cause| FetchError::Unpack { file: package.file, cause })?;
    fs::remove_file(&file).map_err(FetchError::cache(&file))
}

#[cfg(test)]
mod tests {
    use std::io::{BufRead, BufReader, Write};
    use std::net::TcpListener;
    use std::thread;

    use sha2::{Digest, Sha256};

    use super::*;
    use crate::Quiet;

    /// A package with `bin/tool`, and an entry that tries to leave its folder.
    fn package() -> (Package, Vec<u8>) {
        let mut tar = tar::Builder::new(bzip2::write::BzEncoder::new(Vec::new(), bzip2::Compression::fast()));
        for path in ["../escaped", "bin/tool"] {
            let mut header = tar::Header::new_old();
            header.as_old_mut().name[..path.len()].copy_from_slice(path.as_bytes());
            header.set_size(4);
            header.set_cksum();
            tar.append(&header, &b"text"[..]).unwrap();
        }
        let bytes = tar.into_inner().unwrap().finish().unwrap();
        let sha256 = download::hex(&Sha256::digest(&bytes)).leak();
        let size = bytes.len() as u64;
        (Package { name: "tool 1", platform: "any", file: "tool-1.tar.bz2", size, sha256, programs: &["tool"] }, bytes)
    }

    /// A channel that gives these answers in turn, and then refuses connections.
    fn channel(answers: Vec<Vec<u8>>) -> String {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let url = format!("http://{}", listener.local_addr().unwrap());
        thread::spawn(move || {
            for (body, stream) in answers.into_iter().zip(listener.incoming()) {
                let mut stream = stream.unwrap();
                BufReader::new(&stream).lines().find(|line| line.as_ref().unwrap().is_empty());
                write!(stream, "HTTP/1.1 200 OK\r\nContent-Length: {}\r\n\r\n", body.len()).unwrap();
                stream.write_all(&body).unwrap();
            }
        });
        url
    }

    fn names_in(folder: &Path) -> Vec<String> {
        let mut names: Vec<_> =
            fs::read_dir(folder).unwrap().map(|e| e.unwrap().file_name().display().to_string()).collect();
        names.sort();
        names
    }

    #[test]
    fn racing_callers_share_one_download_and_only_the_programs_are_written() {
        let (root, (package, bytes)) = (tempfile::tempdir().unwrap(), package());
        let channel = channel(vec![bytes]);
        let name = format!("tool-1-{}", &package.sha256[..8]);
        fs::create_dir_all(root.path().join(format!("{name}.partial/interrupted"))).unwrap();
        thread::scope(|scope| {
            for _ in 0..4 {
                scope.spawn(|| {
                    assert_eq!(names_in(&ensure(root.path(), &package, &channel, &Quiet).unwrap()), ["tool"]);
                });
            }
        });
        assert_eq!(names_in(root.path()), [name.clone(), format!("{name}.lock")]);
    }

    #[test]
    fn a_damaged_download_is_discarded_and_the_next_try_succeeds() {
        let (root, (package, bytes)) = (tempfile::tempdir().unwrap(), package());
        let channel = channel(vec![bytes[..20].to_vec(), bytes]);
        assert!(matches!(ensure(root.path(), &package, &channel, &Quiet), Err(FetchError::Checksum { .. })));
        assert_eq!(names_in(root.path()).len(), 1, "only the lock is left");
        let folder = ensure(root.path(), &package, &channel, &Quiet).unwrap();
        assert_eq!(fs::read(folder.join("tool")).unwrap(), b"text");
    }
}
