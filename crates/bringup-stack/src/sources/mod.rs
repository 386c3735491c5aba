//! Where a component's objects come from. Each kind of source has a module.

pub(crate) mod blank;
pub(crate) mod detect;
mod download;
pub(crate) mod go_template;
pub(crate) mod helm;
pub(crate) mod kustomize;
mod manifests;
pub(crate) mod nodes;
mod operator;
mod payload;
pub(crate) mod playbook;

use bringup_model::rules::invalid_object::INVALID_OBJECT;
use bringup_model::{Deferral, Fault, Finding, Hook, Json, Object, Role};

use self::helm::HelmSpec;
use self::kustomize::Overlay;
pub(crate) use self::manifests::Manifest;
use self::nodes::NodesSpec;
use self::payload::Payload;
use self::playbook::Playbook;
use crate::LoadError;
use crate::field::Field;
use crate::files::Place;
use crate::rules::unknown_hook_event::UNKNOWN_HOOK_EVENT;
use crate::services::Services;
use crate::variables::{Trace, Variables};

#[derive(Clone)]
pub(crate) enum SourceSpec {
    Helm(Box<HelmSpec>),
    Manifests(Vec<Manifest>),
    Kustomize(Place),
    Overlay(Box<Overlay>),
    Operator(Box<Object>),
    Payload(Box<Payload>),
    Playbook(Playbook),
    Nodes(Box<NodesSpec>),
}

/// What a source gave.
#[derive(Clone, Default)]
pub(crate) struct Made {
    pub(crate) objects: Vec<Object>,
    pub(crate) findings: Vec<Finding>,
    /// Patches that match nothing, which is an error once the objects are final.
    pub(crate) unmatched: Vec<Finding>,
    pub(crate) empty_inputs: Vec<String>,
    pub(crate) is_decrypted: bool,
}

impl SourceSpec {
    pub(crate) const KEYS: &[&str] = &["helm", "manifests", "kustomize", "operator", "payload", "ansible", "openchami"];

    pub(crate) fn read(field: Field<'_>, component: &str) -> Option<Self> {
        Some(match field.key {
            "helm" => Self::Helm(HelmSpec::read(field, component)?.into()),
            "manifests" => Self::Manifests(field.items().filter_map(Manifest::read).collect()),
            "kustomize" => Self::Kustomize(field.place()?),
            "operator" => Self::Operator(operator::subscription(field)?.into()),
            "payload" => Self::Payload(Payload::read(field)?.into()),
            "openchami" => Self::Nodes(NodesSpec::read(field)?.into()),
            _ => Self::Playbook(Playbook::read(field)?),
        })
    }

    /// Set if it makes no Kubernetes objects.
    pub(crate) fn external(&self) -> Option<Deferral> {
        match self {
            Self::Playbook(_) => Some(Deferral::Playbook),
            Self::Nodes(_) => Some(Deferral::Nodes),
            _ => None,
        }
    }

    /// Does all that needs the variables, so that the rest can run on any thread.
    pub(crate) fn prepare(
        &mut self,
        scope: &str,
        variables: &mut Variables,
        trace: &mut Trace,
    ) -> Result<(), LoadError> {
        match self {
            Self::Helm(helm) => helm.prepare(scope, variables, trace),
            Self::Manifests(files) => manifests::prepare(files, scope, variables, trace),
            _ => Ok(()),
        }
    }

    /// The objects of any source but a chart, which depend on the target and are made by [`helm::ChartRenderer`].
    pub(crate) fn make(&self, services: &Services) -> Result<Made, LoadError> {
        match self {
            Self::Helm(_) => Ok(Made::default()),
            Self::Manifests(files) => manifests::make(files, services),
            Self::Kustomize(folder) => kustomize::make(folder, services),
            Self::Overlay(overlay) => overlay.make(services),
            Self::Operator(subscription) => Ok(Made { objects: vec![(**subscription).clone()], ..Made::default() }),
            Self::Payload(payload) => payload.make(),
            Self::Playbook(playbook) => Ok(Made { findings: playbook.check()?, ..Made::default() }),
            Self::Nodes(nodes) => Ok(Made { findings: nodes.load()?.warnings, ..Made::default() }),
        }
    }

    /// Downloads what [`Self::make`] and a chart's renderer would.
    pub(crate) fn fetch(&self, services: &Services) -> Result<(), LoadError> {
        match self {
            Self::Helm(chart) => chart.obtain(services).map(drop),
            Self::Manifests(files) => manifests::fetch(files, services),
            Self::Kustomize(folder) => kustomize::Tree::of(folder).fetch_charts(services).map(drop),
            Self::Overlay(_) | Self::Operator(_) | Self::Payload(_) | Self::Playbook(_) | Self::Nodes(_) => Ok(()),
        }
    }

    /// The local files and folders that it reads.
    pub(crate) fn files(&self) -> Result<Vec<Place>, Fault> {
        Ok(match self {
            Self::Helm(chart) => chart.files()?,
            Self::Manifests(files) => manifests::files(files)?,
            Self::Kustomize(folder) => kustomize::Tree::of(folder).files,
            Self::Overlay(overlay) => overlay.tree().files,
            Self::Operator(_) => Vec::new(),
            Self::Payload(payload) => vec![payload.folder.clone()],
            Self::Playbook(playbook) => playbook.files()?,
            Self::Nodes(nodes) => nodes.files(),
        })
    }
}

impl From<(Vec<Object>, Vec<Finding>)> for Made {
    fn from((objects, findings): (Vec<Object>, Vec<Finding>)) -> Self {
        Self { objects, findings, ..Self::default() }
    }
}

impl FromIterator<Self> for Made {
    fn from_iter<I: IntoIterator<Item = Self>>(parts: I) -> Self {
        let mut whole = Self::default();
        for part in parts {
            whole.objects.extend(part.objects);
            whole.findings.extend(part.findings);
            whole.empty_inputs.extend(part.empty_inputs);
        }
        whole
    }
}

impl Made {
    /// Says which input gave this, so that one without objects is known.
    fn of_input(mut self, name: &str) -> Self {
        self.empty_inputs.extend(self.objects.is_empty().then(|| name.to_owned()));
        self
    }

    /// Gives hooks their role by their annotations. Any source may hold what `helm template` once printed.
    pub(crate) fn mark_hooks(&mut self) {
        for object in self.objects.iter_mut().filter(|object| object.role == Role::Ordinary) {
            let Some(hook) = Hook::of(&object.body) else {
                let message = format!("{} has no `metadata.name`, which only a hook can do without", object.key);
                let finding = || INVALID_OBJECT.error(message).at(object, "metadata.generateName", "");
                self.findings.extend((!object.has("metadata.name")).then(finding));
                continue;
            };
            if hook.events.is_empty() {
                let message = format!("{} is never installed, since its hook names an unknown event", object.key);
                let field = format!("metadata.annotations[{}]", Hook::ANNOTATION);
                self.findings.push(
                    UNKNOWN_HOOK_EVENT
                        .warning(message)
                        .at(object, field.as_str(), "")
                        .help(crate::rules::unknown_hook_event::HELP),
                );
            }
            object.role = Role::Hook(hook);
        }
    }
}
