//! Reading the user's files, and writing private ones.

use std::fs::{self, DirBuilder, File};
use std::io::{self, Write};
use std::os::unix::fs::DirBuilderExt;
use std::path::{Component, Path, PathBuf};
use std::sync::Arc;

use bringup_model::{Fault, Source, Span, read_capped};
use sha2::{Digest, Sha256};
use tempfile::{NamedTempFile, TempDir};

use crate::LoadError;
use crate::rules::{tool_unavailable::TOOL_UNAVAILABLE, unreadable_input::UNREADABLE_INPUT};

/// A path, and where the stack file names it.
#[derive(Clone, Debug)]
pub(crate) struct Place {
    pub(crate) path: PathBuf,
    pub(crate) span: Option<Span>,
}

impl Place {
    pub(crate) fn new(folder: &Path, path: &str, span: Span) -> Self {
        let path: PathBuf = folder.join(path).components().filter(|part| *part != Component::CurDir).collect();
        Self { path: if path.as_os_str().is_empty() { ".".into() } else { path }, span: Some(span) }
    }

    pub(crate) fn with(&self, path: PathBuf) -> Self {
        Self { path, span: self.span.clone() }
    }

    pub(crate) fn join(&self, path: impl AsRef<Path>) -> Self {
        self.with(self.path.join(path))
    }

    pub(crate) fn name(&self) -> String {
        self.path.display().to_string()
    }

    pub(crate) fn has_extension(&self, extensions: &[&str]) -> bool {
        self.path.extension().is_some_and(|found| extensions.iter().any(|wanted| found == *wanted))
    }

    pub(crate) fn is_template(&self) -> bool {
        self.has_extension(&["j2"])
    }

    pub(crate) fn fault(&self, message: impl Into<String>) -> Fault {
        UNREADABLE_INPUT.error(message).label(self.span.clone(), "").into()
    }

    pub(crate) fn unreadable(&self, error: &io::Error) -> Fault {
        match error.kind() {
            io::ErrorKind::NotFound => {
                let fault = self.fault(format!("`{}` does not exist", self.name()));
                // A path that no file names comes from the command line.
                let base = if fault.labels.is_empty() { "the current folder" } else { "the file that names it" };
                fault.help(format!("correct the path, which is relative to {base}")).into()
            }
            _ => self.fault(format!("could not read `{}`: {error}", self.name())),
        }
    }

    pub(crate) fn read(&self) -> Result<Arc<Source>, Fault> {
        let bytes = File::open(&self.path).and_then(read_capped).map_err(|error| self.unreadable(&error))?;
        Source::decode(self.name(), &bytes)
    }

    /// The file, or those in the folder at any depth but for Git's own.
    pub(crate) fn descendants(&self) -> Result<Vec<Self>, Fault> {
        if !self.path.is_dir() {
            return Ok(vec![self.clone()]);
        }
        let entries = fs::read_dir(&self.path).and_then(Iterator::collect::<io::Result<Vec<_>>>);
        let entries =
            entries.map_err(|error| self.unreadable(&error))?.into_iter().filter(|it| it.file_name() != ".git");
        let inner = entries.map(|entry| self.with(entry.path())).filter(|it| it.path.exists());
        Ok(inner.map(|it| it.descendants()).collect::<Result<Vec<_>, _>>()?.concat())
    }

    /// From the root, with `..` resolved by the names alone.
    pub(crate) fn absolute(&self) -> PathBuf {
        let whole = std::path::absolute(Path::new(".").join(&self.path)).unwrap_or_else(|_| self.path.clone());
        whole.components().fold(PathBuf::new(), |mut path, part| {
            match part {
                Component::ParentDir => _ = path.pop(),
                other => path.push(other),
            }
            path
        })
    }

    /// Without `.`, and with `..` resolved by the names alone where it can be.
    pub(crate) fn tidy(&self) -> Self {
        let mut path = PathBuf::new();
        for part in self.path.components().filter(|part| *part != Component::CurDir) {
            if part == Component::ParentDir && path.file_name().is_some() && !path.is_symlink() {
                path.pop();
            } else {
                path.push(part);
            }
        }
        self.with(if path.as_os_str().is_empty() { ".".into() } else { path })
    }

    /// What a folder holds, by name, without what is hidden.
    pub(crate) fn children(&self) -> Result<Vec<Self>, Fault> {
        let entries = fs::read_dir(&self.path).and_then(Iterator::collect::<io::Result<Vec<_>>>);
        let mut entries = entries.map_err(|error| self.unreadable(&error))?;
        entries.retain(|entry| !entry.file_name().as_encoded_bytes().starts_with(b"."));
        entries.sort_by_key(fs::DirEntry::file_name);
        let tidy = |path: PathBuf| path.strip_prefix(".").map_or_else(|_| path.clone(), Path::to_owned);
        Ok(entries.iter().map(|entry| self.with(tidy(entry.path()))).collect())
    }
}

/// The way from a folder to a path. Only what exists of either can lead through a link.
pub(crate) fn relative_path(from: &Path, to: &Path) -> PathBuf {
    let resolve = |path: &Path| {
        let whole = std::path::absolute(Path::new(".").join(path)).unwrap_or_else(|_| path.to_owned());
        let real = whole.ancestors().find_map(|it| Some(it.canonicalize().ok()?.join(whole.strip_prefix(it).ok()?)));
        real.unwrap_or(whole)
    };
    let (from, to) = (resolve(from), resolve(to));
    let shared = from.components().zip(to.components()).take_while(|(one, other)| one == other).count();
    from.components().skip(shared).map(|_| Component::ParentDir).chain(to.components().skip(shared)).collect()
}

pub(crate) fn private_folder() -> Result<TempDir, LoadError> {
    bringup_tools::janitor::temporary_folder().map_err(|error| scratch_error(&error))
}

pub(crate) fn scratch_error(error: &io::Error) -> LoadError {
    let finding = TOOL_UNAVAILABLE.error(format!("could not use the temporary folder: {error}"));
    LoadError::CannotRun(finding.help("set `TMPDIR` to a folder that you can write to").into())
}

/// Writes a file whole or not at all, for its owner alone.
pub(crate) fn write_private(folder: &Path, name: &str, bytes: &[u8]) -> io::Result<()> {
    DirBuilder::new().recursive(true).mode(0o700).create(folder)?;
    let mut file = NamedTempFile::new_in(folder)?;
    file.write_all(bytes)?;
    file.persist(folder.join(name))?;
    Ok(())
}

/// A SHA-256 in hexadecimal, in which the borders between the parts count.
pub(crate) fn digest(parts: impl IntoIterator<Item = impl AsRef<[u8]>>) -> String {
    let mut hasher = Sha256::new();
    for part in parts {
        hasher.update((part.as_ref().len() as u64).to_le_bytes());
        hasher.update(part);
    }
    hex(&hasher.finalize())
}

pub(crate) fn sha256(bytes: &[u8]) -> String {
    hex(&Sha256::digest(bytes))
}

pub(crate) fn hex(bytes: &[u8]) -> String {
    bytes.iter().map(|byte| format!("{byte:02x}")).collect::<Vec<_>>().concat()
}
