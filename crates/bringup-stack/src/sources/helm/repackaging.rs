//! What Flux and Argo CD change in a chart before they render it.

use std::sync::Arc;

use bringup_model::{Fault, Json, yaml};
use serde_json::{Value, json};

use super::chart::Chart;
use super::{CHART_FILE, merge};
use crate::rules::unreadable_input::UNREADABLE_INPUT;

const VALUES: &str = "values.yaml";
/// It stands for the digest or the commit that Flux will add to a version.
const SOME_BUILD: &str = "0123456789ab";

#[derive(Clone, Default)]
pub(crate) struct Repackaging {
    /// Merged, they take the place of the chart's `values.yaml`.
    pub(crate) defaults: Vec<Defaults>,
    /// Whether the version gets a `+` and a build.
    pub(crate) adds_build: bool,
    /// The version of the installed release, if the same chart would get the same build again.
    pub(crate) deployed_version: Option<String>,
    pub(crate) drops_schemas: bool,
}

#[derive(Clone)]
pub(crate) enum Defaults {
    InChart { path: String, is_optional: bool },
    Given(Value),
}

impl Defaults {
    pub(crate) fn own() -> Self {
        Self::InChart { path: VALUES.to_owned(), is_optional: true }
    }
}

impl Repackaging {
    /// Says whether the chart may have changed.
    pub(super) fn apply(&self, chart: &mut Chart) -> Result<bool, Fault> {
        if !self.defaults.is_empty() {
            let defaults = yaml::emit(&self.merged_defaults(chart)?);
            Arc::make_mut(&mut chart.files).insert(VALUES.to_owned(), defaults.into());
        }
        if self.adds_build {
            let bare = |version: &str| version.trim_start_matches('v').split('+').next().unwrap_or_default().to_owned();
            let own = bare(chart.metadata.text_or_empty("version"));
            let deployed = self.deployed_version.clone().filter(|deployed| bare(deployed) == own);
            chart.metadata["version"] = deployed.unwrap_or_else(|| format!("{own}+{SOME_BUILD}")).into();
            Arc::make_mut(&mut chart.files).insert(CHART_FILE.to_owned(), yaml::emit(&chart.metadata).into());
        }
        if self.drops_schemas {
            drop_schemas(chart);
        }
        Ok(!self.defaults.is_empty() || self.adds_build || self.drops_schemas)
    }

    fn merged_defaults(&self, chart: &Chart) -> Result<Value, Fault> {
        let mut all = json!({});
        for defaults in &self.defaults {
            let values = match defaults {
                Defaults::Given(values) => values.clone(),
                Defaults::InChart { path, is_optional } => {
                    let path = path.trim_start_matches("./");
                    if !is_optional && !chart.files.contains_key(path) {
                        let message = format!("the chart `{}` has no file `{path}`", chart.name());
                        return Err(UNREADABLE_INPUT.error(message).help("correct the list of values files").into());
                    }
                    chart.yaml(path)?
                }
            };
            if values.is_object() {
                merge(&mut all, values);
            }
        }
        Ok(all)
    }
}

fn drop_schemas(chart: &mut Chart) {
    Arc::make_mut(&mut chart.files).remove("values.schema.json");
    chart.subcharts.iter_mut().for_each(drop_schemas);
}
