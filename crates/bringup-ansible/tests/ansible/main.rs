//! The checker, as the command line calls it.

mod cases;
mod differential;
mod inputs;
mod real_ansible;

use std::fs;
use std::path::Path;

use bringup_ansible::{Analysis, AnalysisRequest, analyse};
use bringup_model::{Fault, Severity};
use tempfile::TempDir;

/// Files in a temporary folder.
struct Project(TempDir);

impl Project {
    fn of<'a>(files: impl IntoIterator<Item = (&'a str, &'a str)>) -> Self {
        let project = Self(TempDir::new().expect("a temporary folder"));
        for (name, text) in files {
            project.write(name, text);
        }
        project
    }

    fn path(&self) -> &Path {
        self.0.path()
    }

    fn write(&self, name: &str, content: impl AsRef<[u8]>) {
        let path = self.path().join(name);
        fs::create_dir_all(path.parent().expect("a folder")).expect("a writable folder");
        fs::write(path, content).expect("a writable file");
    }

    /// For `site.yml`, or else the role `roles/alone`, with whatever is called `inventory`.
    fn request(&self) -> AnalysisRequest {
        let existing =
            |names: &[&str]| names.iter().map(|it| self.path().join(it)).filter(|it| it.exists()).collect::<Vec<_>>();
        let inventories = existing(&["inventory", "inventory.ini", "inventory.yml"]);
        AnalysisRequest {
            path: existing(&["site.yml", "roles/alone"]).remove(0),
            inventories,
            ..AnalysisRequest::default()
        }
    }

    fn analyse(&self) -> Result<Analysis, Fault> {
        analyse(&self.request())
    }
}

fn problems(analysis: &Analysis) -> Vec<String> {
    analysis.findings.iter().filter(|finding| finding.severity != Severity::Note).map(ToString::to_string).collect()
}
