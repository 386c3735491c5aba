//! `bringup.lock`, which holds each chart to one version and one digest.

mod format;
pub(crate) mod update;

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::{Mutex, MutexGuard, PoisonError};

use bringup_model::{Finding, Severity, Source, Span, Spanned};

use crate::LoadError;
use crate::files::Place;
use crate::rules::stale_lock_file::STALE_LOCK_FILE;

pub(crate) const FILE: &str = "bringup.lock";
/// Beside the lock file. It has downloads by their digests.
pub(crate) const VENDOR_FOLDER: &str = "vendor";
const HELP: &str = "run `bringup lock`, and commit the file";

/// A chart as a stack asks for it.
#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Request {
    pub(crate) chart: String,
    pub(crate) repo: Option<String>,
    pub(crate) git: Option<String>,
    /// A version, a range, or a Git reference.
    pub(crate) wanted: Option<String>,
}

impl Request {
    /// The last part of its path, without a tag or a digest.
    pub(crate) fn name(&self) -> &str {
        let path = self.git.as_ref().filter(|_| self.chart == ".").unwrap_or(&self.chart);
        path.trim_end_matches('/').rsplit('/').next().and_then(|last| last.split([':', '@']).next()).unwrap_or_default()
    }
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct Pin {
    pub(crate) version: String,
    pub(crate) commit: Option<String>,
    pub(crate) digest: String,
}

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub(crate) enum Policy {
    #[default]
    Obey,
    Require,
    /// The file is about to be written. The charts of these names lose their pins, or all if there are no names.
    Write {
        update: Option<Vec<String>>,
    },
}

#[derive(Default)]
pub(crate) struct Lock {
    /// `None` without a stack file.
    folder: Option<PathBuf>,
    /// Stack files in one folder share the lock file.
    stack_file: String,
    /// By stack file. `None` if there is no lock file.
    pins: Option<BTreeMap<(String, Request), Spanned<Pin>>>,
    policy: Policy,
    used: Mutex<Used>,
}

#[derive(Default)]
pub(crate) struct Used {
    pub(crate) pins: BTreeMap<Request, Pin>,
    /// By their names in the vendor folder. They are kept only while the file is being written.
    pub(crate) downloads: BTreeMap<String, Vec<u8>>,
    unpinned: BTreeMap<Request, Finding>,
}

impl Lock {
    pub(crate) fn beside(stack_file: Option<&Source>, policy: Policy) -> Result<Self, LoadError> {
        let path = stack_file.map(|source| Path::new(&source.name));
        let folder = path.map(|path| path.parent().unwrap_or(Path::new("")).to_owned());
        let file = folder.as_ref().map(|folder| Place { path: folder.join(FILE), span: None });
        let pins = file.filter(|file| file.path.exists()).map(|file| format::read(&file.read()?)).transpose()?;
        if pins.is_none() && policy == Policy::Require {
            let finding = STALE_LOCK_FILE.error(format!("`--locked` needs a `{FILE}` beside the stack file"));
            return Err(finding.help(HELP).into());
        }
        let stack_file = path.and_then(Path::file_name).unwrap_or_default().to_string_lossy().into_owned();
        Ok(Self { folder, stack_file, pins, policy, used: Mutex::default() })
    }

    pub(crate) fn is_being_written(&self) -> bool {
        matches!(self.policy, Policy::Write { .. })
    }

    fn pinned(&self, request: &Request) -> Option<&Spanned<Pin>> {
        self.pins.as_ref()?.get(&(self.stack_file.clone(), request.clone()))
    }

    /// What the chart must be. `place` is where the stack asks for it.
    pub(crate) fn pin_of(&self, request: &Request, place: Option<&Span>) -> Result<Option<&Spanned<Pin>>, LoadError> {
        let stale = |severity| {
            let wanted = request.wanted.as_ref().map(|it| format!(" as `{it}`")).unwrap_or_default();
            let message = format!("`{FILE}` doesn't have the chart `{}`{wanted}", request.chart);
            STALE_LOCK_FILE.finding(severity, message).label(place.cloned(), "").help(HELP)
        };
        match (self.pinned(request), &self.policy) {
            (_, Policy::Write { update: Some(names) })
                if names.is_empty() || names.iter().any(|it| it == request.name()) =>
            {
                Ok(None)
            }
            (None, Policy::Require) => Err(stale(Severity::Error).into()),
            (None, Policy::Obey) if self.pins.is_some() => {
                self.used().unpinned.insert(request.clone(), stale(Severity::Warning));
                Ok(None)
            }
            (pin, _) => Ok(pin),
        }
    }

    /// A download that `vendor` has put beside the lock file.
    pub(crate) fn vendored(&self, name: &str) -> Option<Vec<u8>> {
        std::fs::read(self.folder.as_ref()?.join(VENDOR_FOLDER).join(name)).ok()
    }

    pub(crate) fn note_download(&self, name: String, bytes: &[u8]) {
        if self.is_being_written() {
            self.used().downloads.insert(name, bytes.to_vec());
        }
    }

    pub(crate) fn used(&self) -> MutexGuard<'_, Used> {
        self.used.lock().unwrap_or_else(PoisonError::into_inner)
    }

    pub(crate) fn warnings(&self) -> Vec<Finding> {
        self.used().unpinned.values().cloned().collect()
    }

    /// The text of a lock file that has the charts which were fetched, and no others.
    pub(crate) fn text_for_copy(&self) -> String {
        format::write(self.used().pins.iter().map(|(request, pin)| (format::DEFAULT_STACK_FILE, request, pin)))
    }
}
