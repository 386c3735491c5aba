//! Downloads charts with `helm pull`, so that Helm's own repository and registry logins apply.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use bringup_model::{ChartReference, Json, login_in};
use bringup_tools::{Tool, Tools};
use serde_json::Value;

use super::OCI;
use super::chart::Chart;
use super::contents::MAX_DEPTH;
use crate::files::{self, Place};
use crate::rules::chart_unavailable::CHART_UNAVAILABLE;
use crate::{LoadError, process};

#[derive(Clone)]
pub(super) struct Remote {
    /// A name in `repository`, `repository/name`, or a URL.
    chart: String,
    repository: Option<String>,
    version: Option<String>,
    plain_http: bool,
}

impl Remote {
    pub(super) fn new(chart: &str, repository: Option<&str>, version: Option<String>, plain_http: bool) -> Self {
        let repository = repository.map(|url| url.trim_end_matches('/'));
        let known_as = repository.and_then(|text| text.strip_prefix('@').or(text.strip_prefix("alias:")));
        match known_as.or(repository.filter(|url| url.starts_with(OCI))) {
            Some(prefix) => Self { chart: format!("{prefix}/{chart}"), repository: None, version, plain_http },
            None => Self { chart: chart.to_owned(), repository: repository.map(str::to_owned), version, plain_http },
        }
    }

    /// A name that Helm knows could come to mean another repository, so only a URL pins a chart.
    fn is_pinned(&self) -> bool {
        let tag = self.chart.strip_prefix(OCI).and_then(|rest| rest.rsplit_once('/')?.1.split_once(':'));
        self.chart.contains("@sha256:")
            || (self.repository.is_some() || self.chart.starts_with(OCI))
                && self.version.as_deref().or(tag.map(|(_, tag)| tag)).is_some_and(is_exact)
    }

    /// None for a digest, an archive's URL and a repository that only this machine's Helm knows.
    pub(super) fn reference(&self, fetched: &Chart) -> Option<ChartReference> {
        let (repository, name) = match &self.repository {
            Some(url) => (url.as_str(), self.chart.as_str()),
            None => self.chart.rsplit_once('/').filter(|_| self.chart.starts_with(OCI) && !self.chart.contains('@'))?,
        };
        let (name, tag) = name.split_once(':').map_or((name, None), |(name, tag)| (name, Some(tag)));
        // In a registry the tag counts, which may be spelt otherwise than the chart's version.
        let tag = tag.or(self.version.as_deref()).filter(|tag| self.repository.is_none() && is_exact(tag));
        Some(ChartReference {
            repository: repository.to_owned(),
            name: name.to_owned(),
            version: tag.unwrap_or(fetched.metadata.text_or_empty("version")).to_owned(),
            plain_http: self.plain_http,
        })
    }

    pub(super) fn fetch(&self, tools: &Tools) -> Result<Chart, LoadError> {
        let folder = tools.cache_dir().join("charts");
        let identity = [self.repository.as_deref(), Some(&self.chart), self.version.as_deref()];
        let name = files::digest(identity.map(Option::unwrap_or_default)) + ".tgz";
        let read = |path| Chart::read(&Place { path, span: None });
        let mut chart = if let Some(Ok(cached)) = self.is_pinned().then(|| read(folder.join(&name))) {
            cached
        } else {
            let scratch = files::private_folder()?;
            let archive = self.pull(&tools.locate(Tool::Helm)?, scratch.path())?;
            let chart = read(archive.clone())?;
            if self.is_pinned() {
                // Without a cache it is downloaded again the next time, and nothing else is lost.
                _ = fs::read(archive).and_then(|bytes| files::write_private(&folder, &name, &bytes));
            }
            chart
        };
        relabel(&mut chart, "");
        Ok(chart)
    }

    fn pull(&self, helm: &Path, folder: &Path) -> Result<PathBuf, LoadError> {
        let mut command = Command::new(helm);
        command.arg("pull").arg("--destination").arg(folder);
        command.args(self.version.iter().map(|version| format!("--version={version}")));
        command.args(self.plain_http.then_some("--plain-http"));
        // `--repo` ignores the credentials of `helm repo add`, which apply only to a repository by its name.
        if let Some((known_as, chart)) = self.in_known_repository(helm)? {
            process::run(Command::new(helm).args(["repo", "update", "--", &known_as]), "")?;
            command.args(["--", &format!("{known_as}/{chart}")]);
        } else {
            command.args(self.repository.iter().map(|url| format!("--repo={url}"))).args(["--", &self.chart]);
        }
        let output = process::run(&mut command, "")?;
        let archive = fs::read_dir(folder).ok().and_then(|mut entries| entries.next()?.ok());
        archive.filter(|_| output.status.success()).map(|entry| entry.path()).ok_or_else(|| {
            let mut message =
                format!("could not download the chart `{}`: {}", self.chart, process::error_output(&output));
            // A chart may name its dependency's repository with a password.
            if let Some(login) = self.repository.as_deref().and_then(login_in).filter(|login| !login.is_empty()) {
                message = message.replace(login, "***");
            }
            let mut finding = CHART_UNAVAILABLE
                .error(message)
                .help("check the chart's name, version and repository, and Helm's login to it");
            if self.repository.is_none() && !self.chart.contains("://") {
                finding =
                    finding.note("there is no such folder, so it was taken for a chart of one of Helm's repositories");
            }
            finding.into()
        })
    }

    fn in_known_repository(&self, helm: &Path) -> Result<Option<(String, &str)>, LoadError> {
        if self.chart.contains("://") {
            return Ok(None);
        }
        let Some(url) = &self.repository else {
            return Ok(self.chart.split_once('/').map(|(name, chart)| (name.to_owned(), chart)));
        };
        let output = process::run(Command::new(helm).args(["repo", "list", "--output=json"]), "")?;
        let known: Vec<Value> = serde_json::from_slice(&output.stdout).unwrap_or_default();
        let entry = known.iter().find(|entry| entry.text_or_empty("url").trim_end_matches('/') == url);
        Ok(entry.map(|entry| (entry.text_or_empty("name").to_owned(), self.chart.as_str())))
    }
}

fn relabel(chart: &mut Chart, prefix: &str) {
    chart.label = format!("{prefix}{}", chart.name());
    let prefix = format!("{}/charts/", chart.label);
    chart.subcharts.iter_mut().for_each(|subchart| relabel(subchart, &prefix));
}

/// Whether it is one version and not a range.
pub(super) fn is_exact(version: &str) -> bool {
    let numbers = version.trim_start_matches('v').split(['-', '+']).next().unwrap_or_default();
    !version.contains([' ', '|', ',']) && numbers.split('.').map(|part| part.parse::<u64>().is_ok()).eq([true; 3])
}

/// Adds the dependencies that a chart's folder doesn't vendor, in their locked versions, and leaves the folder as it is.
/// Returns whether it added any.
pub(super) fn complete(chart: &mut Chart, folder: &Place, tools: &Tools, depth: usize) -> Result<bool, LoadError> {
    let locked = [chart.yaml("Chart.lock")?, chart.yaml("requirements.lock")?];
    let mut is_changed = false;
    for dependency in chart.metadata.items("dependencies").to_vec() {
        let name = dependency.text_or_empty("name");
        let is_vendored = chart.subcharts.iter().any(|subchart| subchart.name() == name);
        let Some(repository) = dependency.text("repository").filter(|_| !is_vendored && depth < MAX_DEPTH) else {
            continue;
        };
        let subchart = if let Some(path) = repository.strip_prefix("file://") {
            let folder = folder.join(path);
            let mut subchart = Chart::read(&folder)?;
            complete(&mut subchart, &folder, tools, depth + 1)?;
            subchart
        } else {
            let wanted = dependency.text("version");
            let lock = locked.iter().flat_map(|lock| lock.items("dependencies")).find(|entry| entry["name"] == name);
            let version =
                wanted.filter(|version| is_exact(version)).or(lock.and_then(|lock| lock.text("version"))).or(wanted);
            Remote::new(name, Some(repository), version.map(str::to_owned), false).fetch(tools)?
        };
        chart.subcharts.push(subchart);
        is_changed = true;
    }
    Ok(is_changed)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_url_with_one_version_is_pinned() {
        let is_pinned =
            |chart, repo, version: &str| Remote::new(chart, repo, Some(version.to_owned()), false).is_pinned();
        let repo = Some("https://charts.example");
        assert!(is_pinned("a", repo, "v1.2.3-rc.1") && is_pinned("a", Some("oci://registry.example/x"), "1.2.3"));
        for range in ["1.2", "1.2.x", "^1.2.3", "1.2.3 - 2.0.0", ">=1.2.3"] {
            assert!(!is_pinned("a", repo, range), "{range}");
        }
        assert!(!is_pinned("known/a", None, "1.2.3"));
    }
}
