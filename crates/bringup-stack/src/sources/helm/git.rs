//! Charts from Git, fetched by the real `git` so that its logins apply.

use std::path::Component;
use std::process::Command;

use bringup_model::Span;
use bringup_tools::Tool;

use super::archive::{self, Download, Wanted};
use super::chart::Chart;
use super::dependencies;
use crate::field::Field;
use crate::files::{self, Place};
use crate::lock::Request;
use crate::rules::chart_unavailable::CHART_UNAVAILABLE;
use crate::services::Services;
use crate::{LoadError, process};

#[derive(Clone)]
pub(crate) struct Checkout {
    url: String,
    /// A branch, a tag or a commit.
    reference: String,
    /// The chart's folder in the repository.
    path: String,
    span: Span,
}

impl Checkout {
    pub(super) fn read(url: Field<'_>, reference: Field<'_>, chart: Field<'_>) -> Option<Self> {
        let path = chart.text()?;
        if !std::path::Path::new(&path).components().all(|it| matches!(it, Component::Normal(_) | Component::CurDir)) {
            return chart.expected("a folder inside the Git repository");
        }
        let text = url.url("let Git's credential helper or an SSH key log in")?;
        if !text.contains(':') {
            return url.expected("a URL, such as `https://git.example.com/charts.git`");
        }
        Some(Self { url: text, reference: reference.text()?, path, span: chart.span() })
    }

    pub(super) fn fetch(&self, services: &Services) -> Result<Chart, LoadError> {
        let Self { url, reference, path, span } = self.clone();
        let is_fixed = [40, 64].contains(&reference.len()) && reference.chars().all(|c| c.is_ascii_hexdigit());
        let request = Request { chart: path, repo: None, git: Some(url), wanted: Some(reference) };
        archive::obtain(&Wanted { request, is_fixed, signer: None, place: Some(&span) }, services, |pin| {
            self.download(pin.and_then(|pin| pin.commit.as_deref()).unwrap_or(&self.reference), services)
        })
    }

    fn download(&self, reference: &str, services: &Services) -> Result<Download, LoadError> {
        let (program, folder) = (services.tools.locate(Tool::Git)?, files::private_folder()?);
        let git = |arguments: &[&str]| {
            let mut command = Command::new(&program);
            // In a hook of Git's, these name the user's own repository.
            for name in ["GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE", "GIT_OBJECT_DIRECTORY", "GIT_COMMON_DIR"] {
                command.env_remove(name);
            }
            command.current_dir(folder.path()).args(["-c", "core.autocrlf=false", "-c", "core.hooksPath=/dev/null"]);
            let output = process::run(command.args(arguments), "")?;
            if output.status.success() {
                return Ok(String::from_utf8_lossy(&output.stdout).trim().to_owned());
            }
            let message =
                format!("could not fetch `{reference}` of `{}`: {}", self.url, process::error_output(&output));
            Err(LoadError::from(CHART_UNAVAILABLE.error(message).help("check the URL, the `ref` and Git's login")))
        };
        git(&["init", "--quiet"])?;
        git(&["fetch", "--quiet", "--depth=1", "--", &self.url, reference])?;
        git(&["checkout", "--quiet", "FETCH_HEAD"])?;
        let commit = git(&["rev-parse", "HEAD"])?;
        let place = Place { path: folder.path().join(&self.path), span: None };
        if !place.path.join(super::CHART_FILE).is_file() {
            let message = format!("`{reference}` of `{}` has no chart in `{}`", self.url, self.path);
            return Err(CHART_UNAVAILABLE.error(message).into());
        }
        std::fs::remove_dir_all(folder.path().join(".git")).map_err(|error| files::scratch_error(&error))?;
        let mut chart = Chart::read(&place)?;
        dependencies::complete(&mut chart, &place, services, 0)?;
        Ok(Download {
            archive: chart.to_archive().map_err(|error| files::scratch_error(&error))?,
            commit: Some(commit),
        })
    }
}
