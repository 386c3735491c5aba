//! What one deployment comes to before anything is rendered.

use std::sync::Arc;

use bringup_model::gitops::Coverage;
use bringup_model::rules::order_not_checked::ORDER_NOT_CHECKED;
use bringup_model::{FieldPath, Finding, Object, Span};
use serde_json::Value;
use tempfile::TempDir;

use super::Treatment;
use super::repository::{Repository, Whereabouts};
use super::world::World;
use crate::files::Place;
use crate::rules::unreadable_input::UNREADABLE_INPUT;
use crate::services::Services;
use crate::sources::SourceSpec;
use crate::stack_file::Spec;
use crate::{LoadError, RenderContext};

#[derive(Default)]
pub(super) struct Reading {
    /// They have no names yet.
    pub(super) sources: Vec<Spec>,
    /// An ApplicationSet's Applications.
    pub(super) generated: Vec<Object>,
    pub(super) findings: Vec<Finding>,
    /// Why all or some of it can't be followed.
    pub(super) errors: Vec<LoadError>,
    pub(super) coverage: Coverage,
    /// Whether it is followed only for the deployments that it holds, since another cluster is being checked.
    pub(super) is_passage: bool,
    /// The folder of the artifact that its source is in, if that had to be put together.
    pub(super) artifact: Option<Arc<TempDir>>,
}

impl Reading {
    pub(super) fn failed(finding: Finding) -> Self {
        Self { errors: vec![finding.into()], ..Self::default() }
    }
}

pub(super) fn not_followed(deployment: &Object, field: &str, why: &str) -> Finding {
    ORDER_NOT_CHECKED
        .warning(format!("what {} installs is not checked: {why}", deployment.key))
        .at(deployment, field, "")
}

/// The reading of one deployment, under way.
pub(super) struct Context<'a> {
    pub(super) object: &'a Object,
    pub(super) world: &'a World<'a>,
    pub(super) repository: &'a mut Repository,
    pub(super) target: &'a RenderContext,
    pub(super) services: &'a Services,
    pub(super) destination: Option<&'a str>,
    pub(super) reading: Reading,
}

impl Context<'_> {
    pub(super) fn span(&self, field: &str) -> Option<Span> {
        self.object.origin.locate(&FieldPath::from(field))
    }

    pub(super) fn not_followed(&self, field: &str, why: &str) -> LoadError {
        not_followed(self.object, field, why).into()
    }

    /// Notes an input without which it is rendered all the same.
    pub(super) fn lack(&mut self, field: &str, message: String) {
        self.reading.coverage = self.reading.coverage.max(Coverage::Approximate);
        self.reading.findings.push(ORDER_NOT_CHECKED.warning(message).at(self.object, field, ""));
    }

    /// `cluster` is none for the controller's own.
    pub(super) fn goes_to(&mut self, cluster: Option<&str>, field: &str) -> Result<(), LoadError> {
        self.reading.is_passage = cluster.is_none() && self.destination.is_some();
        let Some(other) = cluster.filter(|cluster| Some(*cluster) != self.destination) else { return Ok(()) };
        self.reading.coverage = Coverage::Elsewhere;
        let finding = ORDER_NOT_CHECKED.warning(format!("what goes to the cluster `{other}` is not checked"));
        Err(finding.at(self.object, field, "").help(format!("check it by itself, with `--destination {other}`")).into())
    }

    /// A file or a folder of a repository. `field` is where the deployment names it.
    pub(super) fn find(
        &mut self,
        url: Option<&str>,
        revision: &str,
        path: &str,
        field: &str,
    ) -> Result<Place, LoadError> {
        match self.repository.find(url, revision, path) {
            Whereabouts::Here(path) => Ok(Place { path, span: self.span(field) }),
            Whereabouts::Missing => {
                let message = format!("the repository has no `{path}`, which {} names", self.object.key);
                let finding = UNREADABLE_INPUT.error(message).at(self.object, field, "");
                Err(finding.help("correct the path, which starts at the root of the repository").into())
            }
            Whereabouts::Elsewhere(url) => {
                Err(self.not_followed(field, &format!("it is in another repository, `{url}`")))
            }
            Whereabouts::Unknown => {
                let finding = not_followed(self.object, field, &format!("there is no `{path}` in this folder"));
                Err(finding.help("run the check in the repository that has its source").into())
            }
        }
    }

    pub(super) fn add(&mut self, source: SourceSpec, namespace: Option<&str>, mut treatment: Treatment) -> &mut Spec {
        treatment.artifact = self.reading.artifact.take();
        let mut spec = Spec::new(String::new(), source);
        (spec.header.declared, spec.header.namespace) = (self.span(""), namespace.map(str::to_owned));
        spec.treatment = Some(treatment);
        self.reading.sources.push_mut(spec)
    }
}

/// A version or a parameter, which YAML may have read as a number.
pub(super) fn text_of(value: &Value) -> Option<String> {
    match value {
        Value::Null => None,
        Value::String(text) => Some(text.clone()),
        other => Some(other.to_string()),
    }
}
