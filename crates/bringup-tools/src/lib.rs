//! Finds the programs that bringup runs, and fetches pinned builds of those that are missing.
//!
//! This crate is internal to bringup, and its interface may change in any release.

mod archive;
mod cache;
mod download;
mod error;
pub mod janitor;
mod package;
pub mod registry;
mod tool;

use std::collections::BTreeMap;
use std::os::unix::fs::{MetadataExt, PermissionsExt};
use std::path::{self, Path, PathBuf};
use std::sync::{Arc, Mutex, PoisonError};
use std::{env, fs};

pub use download::{get, http_config};
pub use error::{Error, FetchError};
pub use tool::Tool;

/// Hears how downloads are going. Several may run at once, and `package` tells them apart.
pub trait Reporter: Send + Sync {
    fn on_download_start(&self, _package: &str, _total_bytes: u64) {}
    /// `bytes` counts from the start of the download.
    fn on_download_progress(&self, _package: &str, _bytes: u64) {}
    /// The package is unpacked, or the download has failed.
    fn on_download_end(&self, _package: &str) {}
}

struct Quiet;

impl Reporter for Quiet {}

/// Where the programs are. Cheap to clone, and clones share what has been found.
#[derive(Clone)]
pub struct Tools {
    reporter: Arc<dyn Reporter>,
    found: Arc<Mutex<BTreeMap<Tool, PathBuf>>>,
}

impl Tools {
    pub fn new(reporter: Arc<dyn Reporter>) -> Self {
        Self { reporter, found: Arc::default() }
    }

    pub fn quiet() -> Self {
        Self::new(Arc::new(Quiet))
    }

    /// The absolute path of a program: from `PATH`, `KUBEBUILDER_ASSETS` or the cache, in that order.
    ///
    /// A program that is too old is passed over. If there is none, this blocks while it fetches one.
    pub fn locate(&self, tool: Tool) -> Result<PathBuf, Error> {
        if let Some(path) = self.found.lock().unwrap_or_else(PoisonError::into_inner).get(&tool) {
            return Ok(path.clone());
        }
        let path = match installed(tool, search_path(), &cache_dir().join("usable")) {
            Some(path) => path,
            None => self.cached(tool).map_err(|source| Error { tool, source })?,
        };
        self.found.lock().unwrap_or_else(PoisonError::into_inner).insert(tool, path.clone());
        Ok(path)
    }

    /// The folder for all that bringup caches. It may not exist yet.
    pub fn cache_dir(&self) -> PathBuf {
        cache_dir()
    }

    fn cached(&self, tool: Tool) -> Result<PathBuf, FetchError> {
        let package = tool.package().ok_or(FetchError::NoBuild)?;
        let folder = cache::ensure(&cache_dir().join("tools"), package, &download::channel_url(), &*self.reporter)?;
        Ok(folder.join(tool.program()))
    }
}

impl std::fmt::Debug for Tools {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        formatter.debug_struct("Tools").field("found", &self.found).finish_non_exhaustive()
    }
}

/// The folder for all that bringup caches: `BRINGUP_CACHE_DIR`, or `bringup` in the user's cache folder.
pub fn cache_dir() -> PathBuf {
    let variable = |name| env::var_os(name).filter(|value| !value.is_empty()).map(PathBuf::from);
    let folder = variable("BRINGUP_CACHE_DIR").unwrap_or_else(|| {
        let user_cache = variable("XDG_CACHE_HOME").filter(|folder| folder.is_absolute());
        user_cache.unwrap_or_else(|| env::home_dir().unwrap_or_default().join(".cache")).join("bringup")
    });
    path::absolute(&folder).unwrap_or(folder)
}

fn search_path() -> Vec<PathBuf> {
    let path = env::var_os("PATH").unwrap_or_default();
    env::split_paths(&path).chain(env::var_os("KUBEBUILDER_ASSETS").map(PathBuf::from)).collect()
}

fn installed(tool: Tool, folders: Vec<PathBuf>, notes: &Path) -> Option<PathBuf> {
    folders
        .into_iter()
        // An empty entry means the current folder, which is somebody's chart and no place to look for programs.
        .filter(|folder| !folder.as_os_str().is_empty())
        .filter_map(|folder| path::absolute(folder.join(tool.program())).ok())
        .find(|program| is_executable(program) && is_usable(tool, program, notes))
}

/// Asking a program for its version takes a tenth of a second, so a good answer is noted for as long as the file stays.
fn is_usable(tool: Tool, program: &Path, notes: &Path) -> bool {
    let Ok(file) = program.metadata() else { return false };
    let (note, identity) = (
        notes.join(tool.program()),
        format!("{:?}", (program, file.ino(), file.ctime(), file.ctime_nsec(), tool.oldest())),
    );
    if fs::read(&note).is_ok_and(|noted| noted == identity.as_bytes()) {
        return true;
    }
    let is_usable = !tool.is_too_old(program);
    if is_usable {
        fs::create_dir_all(notes).and_then(|()| fs::write(note, identity)).ok();
    }
    is_usable
}

fn is_executable(path: &Path) -> bool {
    path.metadata().is_ok_and(|file| file.is_file() && file.permissions().mode() & 0o111 != 0)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_program_without_a_pin_is_asked_for_on_path() {
        let error = Error { tool: Tool::Git, source: Tools::quiet().cached(Tool::Git).unwrap_err() };
        assert!(matches!(error.source, FetchError::NoBuild) && error.to_string().contains("PATH"), "{error:?}");
    }

    #[test]
    fn the_first_program_that_runs_and_is_new_enough_is_taken() {
        let root = tempfile::tempdir().unwrap();
        let etcds =
            [("plain", "3.6.0", 0o644), ("old", "3.3.25", 0o755), ("new", "3.5.16", 0o755), ("next", "3.6.0", 0o755)];
        let folders = etcds.map(|(name, version, mode)| {
            let folder = root.path().join(name);
            fs::create_dir(&folder).unwrap();
            fs::write(folder.join("etcd"), format!("#!/bin/sh\necho 'etcd Version: {version}'\n")).unwrap();
            fs::set_permissions(folder.join("etcd"), fs::Permissions::from_mode(mode)).unwrap();
            folder
        });
        let find = |tool| installed(tool, folders.to_vec(), &root.path().join("notes"));
        assert_eq!([find(Tool::Etcd), find(Tool::Helm)], [Some(root.path().join("new/etcd")), None]);
        fs::rename(root.path().join("old/etcd"), root.path().join("new/etcd")).unwrap();
        assert_eq!(find(Tool::Etcd), Some(root.path().join("next/etcd")));
    }
}
