//! Helm charts, rendered by the real `helm`.

mod cache;
mod capabilities;
mod chart;
mod contents;
mod failure;
mod fetch;
mod ignore;
mod outlet;
mod output;
mod render;
mod revision;
mod scan;
mod trial;
mod values;

use std::path::Path;

use bringup_model::{Span, login_in};

use self::chart::Chart;
use self::fetch::Remote;
pub(crate) use self::render::ChartRenderer;
pub(crate) use self::scan::CapabilityQueries;
pub(crate) use self::trial::{Differences, Trial};
use self::values::Values;
use crate::LoadError;
use crate::field::Field;
use crate::files::Place;
use crate::rules::{invalid_option::INVALID_OPTION, invalid_stack_file::INVALID_STACK_FILE};
use crate::variables::{Trace, Variables};

pub(crate) const CHART_FILE: &str = "Chart.yaml";
pub(crate) const OCI: &str = "oci://";
const LONGEST_RELEASE_NAME: usize = 53;
const LOG_IN: &str = "log in with `helm repo add` or `helm registry login`";

#[derive(Clone)]
pub(crate) struct HelmSpec {
    pub(crate) release: String,
    location: Location,
    values: Values,
    /// Where the stack file names the chart.
    span: Option<Span>,
}

#[derive(Clone)]
enum Location {
    /// With the version that it must have.
    Local(Place, Option<String>),
    Remote(Remote),
}

impl HelmSpec {
    pub(super) fn read(field: Field<'_>, component: &str) -> Option<Self> {
        let record = field.record(&["chart", "repo", "version", "plainHttp", "release", "values"]);
        let values = Values::read(record.items("values"));
        let release = record.text("release").unwrap_or_else(|| component.to_owned());
        if release.len() > LONGEST_RELEASE_NAME || !release.split('.').all(crate::field::is_name) {
            let form = format!("at most {LONGEST_RELEASE_NAME} lower-case letters, digits, dots and hyphens");
            let culprit = record.get("release").unwrap_or(field);
            culprit.refuse::<()>(format!("a release's name has {form}, unlike `{release}`"));
        }
        let (repo, version) = (record.text("repo"), record.text("version"));
        let plain_http = record.get("plainHttp").and_then(Field::boolean).unwrap_or_default();
        let chart = record.require("chart")?;
        let (name, place) = (chart.text()?, chart.place()?);
        for url in [Some(chart), record.get("repo")].into_iter().flatten() {
            if url.node.as_str().and_then(login_in).is_some() {
                let finding = INVALID_STACK_FILE.error(format!("`{}` must not hold a password", url.key));
                url.report(finding.help(LOG_IN));
            }
        }
        let location = if record.get("repo").is_some() || is_remote(&name, &place) {
            Location::Remote(Remote::new(&name, repo.as_deref(), version, plain_http))
        } else {
            Location::Local(place, version)
        };
        Some(Self { release, location, values, span: Some(chart.span()) })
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
        Ok(Self { release, location, values: Values::default(), span: None })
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

/// `name/chart` is a chart of a repository that Helm knows, unless there is a folder called `name`.
fn is_remote(chart: &str, place: &Place) -> bool {
    let is_named_repository = chart.split_once('/').is_some_and(|(repository, name)| {
        !repository.is_empty() && !repository.starts_with('.') && !name.contains('/') && !place.has_extension(&["tgz"])
    });
    chart.contains("://") || is_named_repository && !place.path.parent().is_some_and(Path::exists)
}
