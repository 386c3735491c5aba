//! Keeps what Helm writes to `--output-dir` off the disk, since it holds Secrets.
//!
//! The folder has a link to standard output in the place of each file that Helm may write.

use std::collections::BTreeMap;
use std::os::unix::fs::symlink;
use std::path::Path;
use std::{fs, io};

use tempfile::TempDir;

use super::chart::Chart;
use crate::{LoadError, files};

const STANDARD_OUTPUT: &str = "/dev/stdout";

pub(super) struct Outlet(TempDir);

impl Outlet {
    pub(super) fn new(chart: &Chart) -> Result<Self, LoadError> {
        let folder = files::private_folder()?;
        if Path::new(STANDARD_OUTPUT).exists() {
            link(chart, chart.name(), folder.path());
        }
        Ok(Self(folder))
    }

    pub(super) fn flag(&self) -> String {
        format!("--output-dir={}", self.0.path().display())
    }

    /// The files, one after the other. Helm prints `wrote PATH` after each document.
    pub(super) fn collect(&self, printed: &[u8]) -> io::Result<Vec<u8>> {
        let printed = String::from_utf8_lossy(printed);
        let notice = format!("wrote {}/", self.0.path().display());
        let (mut rest, mut order, mut texts) = (&*printed, Vec::new(), BTreeMap::<&str, Vec<u8>>::new());
        while let Some((document, after)) = rest.split_once(&notice) {
            let (name, after) = after.split_once('\n').unwrap_or((after, ""));
            order.extend((!texts.contains_key(name)).then_some(name));
            let (text, path) = (texts.entry(name).or_default(), self.0.path().join(name));
            if path.is_symlink() {
                text.extend(document.as_bytes());
            } else {
                *text = fs::read(path)?;
            }
            rest = after;
        }
        Ok(order.into_iter().filter_map(|name| texts.remove(name)).collect::<Vec<_>>().join(&b'\n'))
    }
}

/// Where a link can't be made, Helm writes a file, which only this user can reach.
fn link(chart: &Chart, name: &str, parent: &Path) {
    if name.contains('/') || name == ".." {
        return;
    }
    let folder = parent.join(name);
    for path in chart.files.keys().filter(|path| path.starts_with("templates/") || path.starts_with("crds/")) {
        let path = folder.join(path);
        _ = fs::create_dir_all(path.parent().unwrap_or(&folder)).and_then(|()| symlink(STANDARD_OUTPUT, path));
    }
    chart.named_subcharts().for_each(|(name, subchart)| link(subchart, name, &folder.join("charts")));
}
