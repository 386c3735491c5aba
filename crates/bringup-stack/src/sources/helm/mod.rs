//! Helm charts, rendered by the real `helm`.

mod archive;
mod cache;
mod capabilities;
mod chart;
mod contents;
mod dependencies;
mod failure;
mod fetch;
mod git;
mod ignore;
mod outlet;
mod output;
mod render;
mod repackaging;
mod revision;
mod scan;
pub(crate) mod setting;
mod signature;
mod trial;
mod values;

use std::path::{self, Path, PathBuf};

use bringup_model::{Fault, Json, Span, login_in};

pub(crate) use self::chart::Chart;
pub(crate) use self::fetch::{Remote, is_denied_by_source};
use self::git::Checkout;
pub(crate) use self::render::ChartRenderer;
pub(crate) use self::repackaging::{Defaults, Repackaging};
pub(crate) use self::scan::CapabilityQueries;
use self::signature::Signer;
pub(crate) use self::trial::{Differences, Trial};
pub(crate) use self::values::{Values, merge};
use crate::LoadError;
use crate::field::Field;
use crate::files::Place;
use crate::rules::{chart_unavailable::CHART_UNAVAILABLE, invalid_option::INVALID_OPTION};
use crate::services::Services;
use crate::variables::{Trace, Variables};

pub(crate) const CHART_FILE: &str = "Chart.yaml";
pub(crate) const OCI: &str = "oci://";
const LONGEST_RELEASE_NAME: usize = 53;
const LOG_IN: &str = "log in with `helm repo add` or `helm registry login`";

#[derive(Clone)]
pub(crate) struct HelmSpec {
    pub(crate) release: String,
    pub(crate) location: Location,
    pub(crate) values: Values,
    pub(crate) repackaging: Repackaging,
    pub(crate) storage_namespace: Option<String>,
    signer: Option<Signer>,
    /// Where the stack file names the chart.
    span: Option<Span>,
}

#[derive(Clone)]
pub(crate) enum Location {
    /// With the version that it must have.
    Local(Place, Option<String>),
    Git(Checkout, Option<String>),
    Remote(Remote),
}

impl HelmSpec {
    pub(crate) fn new(release: String, location: Location, values: Values, span: Option<Span>) -> Self {
        let (repackaging, storage_namespace, signer) = Default::default();
        Self { release, location, values, repackaging, storage_namespace, signer, span }
    }

    pub(super) fn read(field: Field<'_>, component: &str) -> Option<Self> {
        let record =
            field.record(&["chart", "repo", "version", "plainHttp", "git", "ref", "signed", "release", "values"]);
        let values = Values::read(record.items("values"));
        let release = record.text("release").unwrap_or_else(|| component.to_owned());
        if release.len() > LONGEST_RELEASE_NAME || !release.split('.').all(crate::field::is_name) {
            let form = format!("at most {LONGEST_RELEASE_NAME} lower-case letters, digits, dots and hyphens");
            let culprit = record.get("release").unwrap_or(field);
            culprit.refuse::<()>(format!("a release's name has {form}, unlike `{release}`"));
        }
        let (repo, version) = (record.get("repo").and_then(|it| it.url(LOG_IN)), record.text("version"));
        let plain_http = record.get("plainHttp").and_then(Field::boolean).unwrap_or_default();
        let signer = record.get("signed").and_then(Signer::read);
        let chart = record.require("chart")?;
        let (name, place) = (chart.url(LOG_IN)?, chart.place()?);
        let location = if let Some(git) = record.get("git") {
            record.one_of(&["git", "repo"])?;
            Location::Git(Checkout::read(git, record.require("ref")?, chart)?, version)
        } else if let Some(reference) = record.get("ref") {
            return reference.refuse("`ref` needs `git`");
        } else if record.get("repo").is_some() || is_remote(&name, &place) {
            Location::Remote(
                Remote::new(&name, repo.as_deref(), version, plain_http).at(chart.span()).signed_by(signer.clone()),
            )
        } else {
            Location::Local(place, version)
        };
        if let Some(reason) = signer.as_ref().and_then(|signer| location.cannot_be_signed_by(signer)) {
            return record.get("signed")?.refuse(reason);
        }
        Some(Self { signer, ..Self::new(release, location, values, Some(chart.span())) })
    }

    /// The chart, and where Helm can read all of it if it need not be written out.
    pub(super) fn obtain(&self, services: &Services) -> Result<(Chart, Option<PathBuf>), LoadError> {
        let obtain = || match &self.location {
            Location::Remote(remote) => Ok((remote.fetch(services)?, None)),
            Location::Git(checkout, version) => Ok((in_version(checkout.fetch(services)?, version.as_deref())?, None)),
            Location::Local(place, version) => {
                let mut chart = in_version(Chart::read(place)?, version.as_deref())?;
                self.signer.iter().try_for_each(|signer| signer.verify_archive(&place.path, &services.tools))?;
                let is_changed = place.path.is_dir() && dependencies::complete(&mut chart, place, services, 0)?;
                let path = path::absolute(&place.path).map_err(|error| place.unreadable(&error))?;
                Ok((chart, (!is_changed).then_some(path)))
            }
        };
        obtain().map_err(|error| at_chart(error, self.span.as_ref()))
    }

    pub(super) fn files(&self) -> Result<Vec<Place>, Fault> {
        let mut files: Vec<_> =
            self.values.files().chain(self.signer.iter().filter_map(Signer::file)).cloned().collect();
        if let Location::Local(place, _) = &self.location {
            files.extend(dependencies::local_folders(place, 0)?);
            files.extend(self.signer.iter().map(|_| place.with(signature::provenance_of(&place.path))));
        }
        Ok(files)
    }

    /// A chart after `-f`, whose release is named as the chart is.
    pub(super) fn of_path(place: &Place) -> Result<Self, LoadError> {
        let name = place.name();
        if login_in(&name).is_some() {
            let finding = INVALID_OPTION.error("a chart's URL after `-f` must not hold a password");
            return Err(LoadError::option(finding.help(LOG_IN)));
        }
        let (release, location) = if name.starts_with(OCI) {
            let last = name.rsplit('/').next().and_then(|last| last.split([':', '@']).next());
            (last.unwrap_or_default().to_owned(), Location::Remote(Remote::new(&name, None, None, false)))
        } else {
            (Chart::read(place)?.name().to_owned(), Location::Local(place.clone(), None))
        };
        Ok(Self::new(release, location, Values::default(), None))
    }

    pub(crate) fn empty_values(&self) -> &[String] {
        &self.values.empty
    }

    pub(super) fn prepare(
        &mut self,
        scope: &str,
        variables: &mut Variables,
        trace: &mut Trace,
    ) -> Result<(), LoadError> {
        self.values.prepare(scope, variables, trace)
    }
}

impl Location {
    fn cannot_be_signed_by(&self, signer: &Signer) -> Option<&'static str> {
        match (self, signer) {
            (Self::Remote(remote), _) if remote.is_in_registry() => None,
            (_, Signer::Cosign { .. }) => Some("cosign signs only charts in a registry"),
            (Self::Remote(_), _) => None,
            (Self::Local(place, _), _) if place.has_extension(&["tgz"]) => None,
            _ => Some("only a packaged chart has a provenance file"),
        }
    }
}

fn in_version(chart: Chart, wanted: Option<&str>) -> Result<Chart, LoadError> {
    let found = chart.metadata.text_or_empty("version");
    match wanted.filter(|wanted| wanted.trim_start_matches('v') != found.trim_start_matches('v')) {
        Some(wanted) => {
            let message = format!("the chart in `{}` has version `{found}`, not `{wanted}`", chart.label);
            Err(CHART_UNAVAILABLE.error(message).into())
        }
        None => Ok(chart),
    }
}

/// Points at the chart's entry in the stack file, where nothing nearer is known.
fn at_chart(error: LoadError, span: Option<&Span>) -> LoadError {
    error.map(|finding| if finding.labels.is_empty() { finding.label(span.cloned(), "") } else { finding })
}

/// `name/chart` is a chart of a repository that Helm knows, unless there is a folder called `name`.
fn is_remote(chart: &str, place: &Place) -> bool {
    let is_named_repository = chart.split_once('/').is_some_and(|(repository, name)| {
        !repository.is_empty() && !repository.starts_with('.') && !name.contains('/') && !place.has_extension(&["tgz"])
    });
    chart.contains("://") || is_named_repository && !place.path.parent().is_some_and(Path::exists)
}
