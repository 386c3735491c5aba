//! Downloads charts with `helm pull`, so that Helm's own repository and registry logins apply.

use std::fs;
use std::path::Path;
use std::process::Command;

use bringup_model::{ChartReference, Json, Span, login_in};
use bringup_tools::{Tool, Tools};
use serde_json::Value;

use super::OCI;
use super::archive::{self, Download, Wanted};
use super::chart::Chart;
use super::signature::Signer;
use crate::lock::Request;
use crate::rules::chart_unavailable::CHART_UNAVAILABLE;
use crate::services::Services;
use crate::{LoadError, files, process};

#[derive(Clone)]
pub(crate) struct Remote {
    /// A name in `repository`, `repository/name`, or a URL.
    chart: String,
    repository: Option<String>,
    version: Option<String>,
    plain_http: bool,
    signer: Option<Signer>,
    span: Option<Span>,
}

impl Remote {
    pub(crate) fn new(chart: &str, repository: Option<&str>, version: Option<String>, plain_http: bool) -> Self {
        let repository = repository.map(|url| url.trim_end_matches('/'));
        let known_as = repository.and_then(|text| text.strip_prefix('@').or(text.strip_prefix("alias:")));
        let (chart, repository) = match known_as.or(repository.filter(|url| url.starts_with(OCI))) {
            Some(prefix) => (format!("{prefix}/{chart}"), None),
            None => (chart.to_owned(), repository.map(str::to_owned)),
        };
        Self { chart, repository, version, plain_http, signer: None, span: None }
    }

    pub(crate) fn at(self, span: Span) -> Self {
        Self { span: Some(span), ..self }
    }

    pub(super) fn signed_by(self, signer: Option<Signer>) -> Self {
        Self { signer, ..self }
    }

    /// As a stack file has it under `helm`.
    pub(crate) fn to_entry(&self) -> Value {
        let texts =
            [("chart", Some(&self.chart)), ("repo", self.repository.as_ref()), ("version", self.version.as_ref())];
        let texts = texts.into_iter().filter_map(|(key, text)| Some((key, Value::from(text?.as_str()))));
        texts.chain(self.plain_http.then_some(("plainHttp", true.into()))).collect()
    }

    pub(super) fn is_in_registry(&self) -> bool {
        self.chart.starts_with(OCI)
    }

    /// Whether its URL alone says which version it is.
    fn has_version_in_url(&self) -> bool {
        let is_tagged = self.chart.rsplit('/').next().is_some_and(|last| last.contains([':', '@']));
        self.chart.contains("://") && (!self.is_in_registry() || is_tagged)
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

    pub(crate) fn fetch(&self, services: &Services) -> Result<Chart, LoadError> {
        // A chart may name its dependency's repository with a password.
        let repo = self
            .repository
            .as_ref()
            .map(|url| login_in(url).map_or(url.clone(), |it| url.replace(&format!("{it}@"), "")));
        let wanted = Wanted {
            request: Request { chart: self.chart.clone(), repo, git: None, wanted: self.version.clone() },
            is_fixed: self.is_pinned(),
            signer: self.signer.as_ref().map(Signer::identity).transpose()?,
            place: self.span.as_ref(),
        };
        archive::obtain(&wanted, services, |pin| {
            let is_open = !self.has_version_in_url() && !self.version.as_deref().is_some_and(is_exact);
            let version = pin.filter(|_| is_open).map(|pin| pin.version.as_str()).or(self.version.as_deref());
            Ok(Download { archive: self.pull(version, &services.tools)?, commit: None })
        })
    }

    fn pull(&self, version: Option<&str>, tools: &Tools) -> Result<Vec<u8>, LoadError> {
        let (helm, folder) = (&tools.locate(Tool::Helm)?, files::private_folder()?);
        let mut command = Command::new(helm);
        command.arg("pull").arg("--destination").arg(folder.path());
        command.args(version.iter().map(|version| format!("--version={version}")));
        command.args(matches!(self.signer, Some(Signer::Keyring(_))).then_some("--prov"));
        command.args(self.plain_http.then_some("--plain-http"));
        // `--repo` ignores the credentials of `helm repo add`, which apply only to a repository by its name.
        if let Some((known_as, chart)) = self.in_known_repository(helm)? {
            process::run(Command::new(helm).args(["repo", "update", "--", &known_as]), "")?;
            command.args(["--", &format!("{known_as}/{chart}")]);
        } else {
            command.args(self.repository.iter().map(|url| format!("--repo={url}"))).args(["--", &self.chart]);
        }
        let output = process::run(&mut command, "")?;
        let mut pulled = fs::read_dir(folder.path()).into_iter().flatten().flatten().map(|entry| entry.path());
        let archive = pulled.find(|path| path.extension().is_none_or(|it| it != "prov"));
        let archive = archive.filter(|_| output.status.success()).ok_or_else(|| {
            let mut message =
                format!("could not download the chart `{}`: {}", self.chart, process::error_output(&output));
            if let Some(login) = self.repository.as_deref().and_then(login_in).filter(|login| !login.is_empty()) {
                message = message.replace(login, "***");
            }
            let mut finding = CHART_UNAVAILABLE
                .error(message)
                .help("check the chart's name, version and repository, Helm's login, and the network or proxy. A site without a network needs `bringup vendor`");
            if self.repository.is_none() && !self.chart.contains("://") {
                finding = finding.note("there is no such folder, so the name was looked up in Helm's repositories");
            }
            finding
        })?;
        if let Some(signer) = &self.signer {
            let log = String::from_utf8_lossy(&[output.stdout, output.stderr].concat()).into_owned();
            signer.verify_download(&archive, &self.chart, &log, self.plain_http, tools)?;
        }
        fs::read(archive).map_err(|error| files::scratch_error(&error))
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

/// Whether a download failed because the source answered that it has no such chart. Helm tells that only in words.
pub(crate) fn is_denied_by_source(message: &str) -> bool {
    ["\" not found in ", ": not found", "could not locate a version"].iter().any(|words| message.contains(words))
}

/// Whether it is one version and not a range.
pub(super) fn is_exact(version: &str) -> bool {
    let numbers = version.trim_start_matches('v').split(['-', '+']).next().unwrap_or_default();
    !version.contains([' ', '|', ',']) && numbers.split('.').map(|part| part.parse::<u64>().is_ok()).eq([true; 3])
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
