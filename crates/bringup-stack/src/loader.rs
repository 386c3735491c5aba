//! The steps from the command line's inputs to a stack.

use std::collections::BTreeSet;
use std::mem;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use bringup_model::gitops::{Controller, GitOps};
use bringup_model::{
    ApiResource, ClusterPin, Component, DefaultNamespace, Finding, Object, Origin, Span, Spanned, Stack, kinds,
};
use bringup_openchami::Xnames;
use bringup_tools::Tools;
use serde_json::{Map, Value};

use crate::assemble::{self, DOWNLOADS, Part, assemble};
use crate::field::{NAME_FORM, is_name};
use crate::files::Place;
use crate::gitops::{self, Entrance, Follower, Treatment};
use crate::import::{Foreign, Translation};
use crate::lock::{Lock, Policy};
use crate::rules::literal_variable::FileKind;
use crate::rules::{
    invalid_option::INVALID_OPTION, invalid_stack_file::INVALID_STACK_FILE, missing_decryption_key,
    undefined_variable::UNDEFINED_VARIABLE,
};
use crate::services::Services;
use crate::sops::Decryptor;
use crate::sources::{SourceSpec, detect};
use crate::stack_file::{Spec, StackFile};
use crate::variables::Variables;
use crate::{Inputs, LoadError, Nodes, Playbook, RenderContext, Variable, lookup, parallel};

pub struct Loader {
    file: StackFile,
    variables: Variables,
    /// What reading the stack file had to say.
    warnings: Vec<Finding>,
    /// From a playbook that has run.
    kubeconfig: Option<PathBuf>,
    /// The playbooks that have run, and the nodes that are registered.
    finished: Vec<String>,
    /// Those of the registered nodes.
    xnames: Xnames,
    services: Services,
    /// Set if a controller's objects are to be followed.
    entrance: Option<Entrance>,
}

pub enum ExternalWork {
    Playbook(Playbook),
    /// What it needs may be what starts the services.
    Nodes {
        nodes: Nodes,
        has_needs: bool,
    },
}

/// The parts of a stack, with what following a controller's objects has found.
pub(crate) struct Parts {
    pub(crate) all: Vec<Part>,
    pub(crate) gitops: Option<GitOps>,
    pub(crate) findings: Vec<Finding>,
    errors: Vec<LoadError>,
}

impl Loader {
    /// Reads the stack file and works out the variables, secrets included. It renders nothing.
    pub fn open(inputs: &Inputs, tools: &Tools) -> Result<Self, LoadError> {
        Self::open_with(inputs, tools, None)
    }

    /// `lock` takes the place of the one beside the stack file.
    pub(crate) fn open_with(inputs: &Inputs, tools: &Tools, lock: Option<Arc<Lock>>) -> Result<Self, LoadError> {
        let found = detect::detect(inputs)?;
        let policy = if inputs.is_locked { Policy::Require } else { Policy::Obey };
        let lock = lock.map_or_else(|| Lock::beside(found.stack_file.as_deref(), policy).map(Arc::new), Ok)?;
        let services = Services { tools: tools.clone(), sops: Decryptor::new(tools.clone(), inputs.secrecy), lock };
        let mut variables = Variables::new(services.sops.clone());
        let file = read(found, inputs, &mut variables, &services);
        let (warnings, kubeconfig, finished, xnames) = Default::default();
        let entrance = Entrance::of(inputs);
        let mut loader =
            Self { file: StackFile::default(), variables, warnings, kubeconfig, finished, xnames, services, entrance };
        loader.file = file.map_err(|error| loader.masked(error))?;
        loader.warnings = loader.take_findings()?;
        Ok(loader)
    }

    /// All that the stack file says but its components.
    pub fn settings(&self) -> &Stack {
        &self.file.settings
    }

    pub fn controller(&self) -> Option<Controller> {
        self.entrance.as_ref().map(|entrance| entrance.controller)
    }

    pub(crate) fn services(&self) -> &Services {
        &self.services
    }

    pub fn name(&self) -> Option<&str> {
        self.file.settings.name.as_deref()
    }

    pub fn cluster_pin(&self) -> Option<&Spanned<ClusterPin>> {
        self.file.settings.cluster.as_ref()
    }

    /// The texts that all output must mask, the longest first.
    pub fn secrets(&self) -> Vec<String> {
        self.variables.secrets.list()
    }

    /// Those of the stack, then the enabled components' own, then their outputs.
    pub fn variables(&self) -> Vec<Variable> {
        self.variables.list()
    }

    /// Where each component is declared.
    pub fn declarations(&self) -> impl Iterator<Item = (&String, &Span)> {
        self.file.components.iter().filter_map(|spec| Some((&spec.header.name, spec.header.declared.as_ref()?)))
    }

    /// In place of the stack's own. With no rules, images keep the names that their sources give them.
    pub fn set_mirror(&mut self, rules: &[(String, String)]) {
        self.file.scheduling.set_mirror(rules);
        self.file.settings.image_mirror = rules.to_vec();
    }

    /// Downloads all that the components need, and renders nothing.
    pub(crate) fn fetch(&self) -> Result<(), LoadError> {
        let fetch = |spec: &Spec| {
            spec.source.fetch(&self.services).map_err(|error| error.map(|it| it.in_component(&spec.header.name)))
        };
        LoadError::gather(parallel::map(self.file.components.iter().collect(), DOWNLOADS, fetch)).map(drop)
    }

    pub(crate) fn specs(&self) -> &[Spec] {
        &self.file.components
    }

    /// The files that it reads, but for those of the components' sources.
    pub(crate) fn own_files(&self) -> impl Iterator<Item = &Place> {
        self.file.files.iter().chain(&self.variables.files)
    }

    /// The namespace and the name of each Helm release.
    pub fn releases(&self, default_namespace: &str) -> Vec<(String, String)> {
        let release = |spec: &Spec| match &spec.source {
            SourceSpec::Helm(chart) => {
                Some((spec.header.namespace.as_deref().unwrap_or(default_namespace).to_owned(), chart.release.clone()))
            }
            _ => None,
        };
        self.file.components.iter().filter_map(release).collect()
    }

    /// The enabled playbooks, by the names of their components.
    pub fn playbooks(&self) -> impl Iterator<Item = (&str, &Playbook)> {
        self.file.components.iter().filter_map(|spec| match &spec.source {
            SourceSpec::Playbook(playbook) => Some((spec.header.name.as_str(), playbook)),
            _ => None,
        })
    }

    /// The kubeconfig that a playbook has supplied.
    pub fn kubeconfig(&self) -> Option<&Path> {
        self.kubeconfig.as_deref()
    }

    /// Makes the objects of every enabled component.
    pub fn load(&mut self, target: &RenderContext) -> Result<Stack, LoadError> {
        self.try_load(target).map_err(|error| self.masked(self.first_cause(error)))
    }

    /// Makes a deferred component's final objects, or notes that its playbook has run. What it has to say joins `stack.findings`.
    pub fn resolve(&mut self, stack: &mut Stack, component: &str, target: &RenderContext) -> Result<(), LoadError> {
        self.try_resolve(stack, component, target)
            .map_err(|error| self.masked(error.map(|it| it.in_component(component))))
    }

    /// Each enabled component without its objects. It has a deferral if it makes none.
    pub fn outline(&self) -> Vec<Component> {
        let outline = |spec: &Spec| Component { deferral: spec.source.external(), ..spec.header.clone() };
        self.file.components.iter().map(outline).collect()
    }

    /// The component with its variables evaluated, if it makes no objects. Running it is the caller's business.
    pub fn external(&mut self, component: &str) -> Result<Option<ExternalWork>, LoadError> {
        let Some(spec) = self.file.components.iter().find(|spec| spec.header.name == component).cloned() else {
            return Ok(None);
        };
        let spec = self.evaluate(spec).map_err(|error| self.masked(error))?;
        Ok(match spec.source {
            SourceSpec::Playbook(playbook) => Some(ExternalWork::Playbook(playbook)),
            SourceSpec::Nodes(nodes) => {
                let nodes = nodes.load().map_err(|error| error.map(|it| it.in_component(component)))?;
                Some(ExternalWork::Nodes { nodes, has_needs: !spec.header.needs.is_empty() })
            }
            _ => None,
        })
    }

    /// Takes the outputs of a playbook that has run, or the xnames of nodes that are registered, by service tag.
    pub fn supply_outputs(&mut self, component: &str, mut outputs: Map<String, Value>) -> Result<(), LoadError> {
        let Some((_, playbook)) = self.playbooks().find(|(name, _)| *name == component) else {
            self.xnames.extend(outputs.into_iter().filter_map(|(tag, it)| Some((tag, it.as_str()?.to_owned()))));
            self.finished.push(component.to_owned());
            return Ok(());
        };
        let playbook = playbook.clone();
        let path = playbook.kubeconfig.as_ref().and_then(|name| outputs.get(name)?.as_str());
        if let Some(path) = path {
            self.kubeconfig = Some(playbook.path.parent().unwrap_or(Path::new("")).join(path));
        }
        let supplied = playbook.outputs.iter().map(|name| {
            let value = outputs.remove(name).ok_or_else(|| {
                let finding = UNDEFINED_VARIABLE.error(format!("the playbook gave no output `{name}`"));
                finding.label(playbook.span.clone(), "").help("set it with `ansible.builtin.set_stats`")
            })?;
            self.variables.supply(component, name, value);
            Ok(())
        });
        LoadError::gather(supplied)?;
        self.finished.push(component.to_owned());
        Ok(())
    }

    /// A chart may well fail without what an imported file had for it and bringup left out, such as its `secrets`.
    fn first_cause(&self, error: LoadError) -> LoadError {
        let Stack { findings, allow, .. } = &self.file.settings;
        let stands = |it: &&Finding| it.is_error() && !allow.iter().any(|allowance| allowance.value.covers(it));
        let earlier: Vec<_> = findings.iter().filter(stands).cloned().collect();
        if earlier.is_empty() || matches!(error, LoadError::CannotRun(_)) { error } else { LoadError::Input(earlier) }
    }

    pub(crate) fn parts(&mut self, target: &RenderContext) -> Parts {
        let (mut all, mut errors) = (Vec::new(), Vec::new());
        for mut spec in self.file.components.clone() {
            spec.treatment = self.controller().map(Treatment::by);
            match self.prepare(spec, target) {
                Ok(part) => all.push(part),
                Err(error) => errors.push(error),
            }
        }
        let (scheduling, services) = (&self.file.scheduling, &self.services);
        assemble::make(&mut all, target, scheduling, services);
        let follow = |entrance| Follower::follow(entrance, &mut all, target, scheduling, services);
        let follower = self.entrance.as_ref().map(follow);
        assemble::try_variations(&mut all, target, scheduling);
        lookup::consult_cluster(&mut all, target, scheduling);
        let (gitops, findings) = follower.map(|follower| follower.finish(&mut all)).unzip();
        Parts { all, gitops, findings: findings.unwrap_or_default(), errors }
    }

    fn try_load(&mut self, target: &RenderContext) -> Result<Stack, LoadError> {
        self.check_releases(target)?;
        let Parts { all, gitops, findings: followed, errors } = self.parts(target);
        let done = LoadError::gather(errors.into_iter().map(Err).chain(all.into_iter().map(Part::into_component)))?;
        let (components, findings): (Vec<_>, Vec<_>) = done.into_iter().unzip();
        let findings = [
            self.file.settings.findings.clone(),
            self.warnings.clone(),
            self.variables.unused_overrides(),
            self.literals(&components),
            self.services.lock.warnings(),
            self.services.sops.unopened(),
            followed,
            findings.concat(),
        ];
        let findings =
            findings.into_iter().flatten().map(|finding| self.variables.secrets.mask_finding(finding)).collect();
        let mut stack = Stack { components, findings, gitops, secrets: self.secrets(), ..self.file.settings.clone() };
        gitops::conclude(&mut stack, &target.apis);
        Ok(stack)
    }

    fn try_resolve(&mut self, stack: &mut Stack, name: &str, target: &RenderContext) -> Result<(), LoadError> {
        let position = stack.components.iter().position(|it| it.name == name && it.deferral.is_some());
        let spec = self.file.components.iter().find(|spec| spec.header.name == name).cloned();
        let (Some(position), Some(spec)) = (position, spec) else { return Ok(()) };
        let mut part = self.prepare(spec, target)?;
        if part.spec.trace.is_pending {
            let finding = UNDEFINED_VARIABLE.error("this component reads the outputs of a playbook that has not run");
            return Err(finding.label(part.spec.header.declared, "").into());
        }
        if part.spec.source.external().is_some() {
            stack.components[position].deferral = part.deferral;
            return Ok(());
        }
        let others = stack.components.iter().filter(|other| other.name != name).flat_map(|other| &other.objects);
        let defined = others.filter(|object| object.is(&kinds::CRD)).flat_map(|crd| ApiResource::of_crd(&crd.body));
        let provided = self.file.components.iter().flat_map(|spec| spec.provided_apis.clone());
        let coming = provided.filter(|api| target.apis.versions(&api.kind).is_empty()).chain(defined);
        part.spec.provided_apis = coming.collect();
        assemble(std::slice::from_mut(&mut part), target, &self.file.scheduling, &self.services);
        lookup::consult_cluster_now(&mut part, target, &self.file.scheduling);

        let (component, findings) = part.into_component()?;
        let known = &mut stack.components[position];
        (known.objects, known.release, known.deferral) = (component.objects, component.release, None);
        (known.empty_inputs, known.reads_secret) = (component.empty_inputs, component.reads_secret);
        stack.findings.retain(|finding| finding.component.as_deref() != Some(name));
        stack.findings.extend(findings.into_iter().map(|finding| self.variables.secrets.mask_finding(finding)));
        stack.secrets = self.secrets();
        Ok(())
    }

    /// Evaluates all of a component that reads variables, and adds the components whose outputs it reads to its needs.
    fn evaluate(&mut self, mut spec: Spec) -> Result<Spec, LoadError> {
        if spec.trace.is_pending {
            spec.refresh(&mut self.variables);
        }
        let name = spec.header.name.clone();
        let prepared = spec.source.prepare(&name, &mut self.variables, &mut spec.trace);
        let mut results = vec![prepared, self.take_findings().map(drop)];
        for (other, span) in spec.trace.needs.iter().filter(|(other, _)| **other != name) {
            if !self.file.components.iter().any(|enabled| enabled.header.name == *other) {
                let finding = UNDEFINED_VARIABLE.error(format!("`{other}` is not enabled, so it has no outputs"));
                results.push(Err(finding.label(span.clone(), "").into()));
            } else if !spec.header.needs.iter().any(|need| need.value == *other) {
                spec.header.needs.push(Spanned { value: other.clone(), span: span.clone() });
            }
        }
        if let SourceSpec::Playbook(playbook) = &mut spec.source {
            results.push(playbook.take_nodes(&mut spec.header.needs, &self.file.components, &self.xnames));
        }
        LoadError::gather(results).map_err(|error| error.map(|finding| finding.in_component(&name)))?;
        Ok(spec)
    }

    fn prepare(&mut self, spec: Spec, target: &RenderContext) -> Result<Part, LoadError> {
        let mut part = Part::new(self.evaluate(spec)?, target, &self.services);
        part.deferral.take_if(|_| self.finished.contains(&part.spec.header.name));
        Ok(part)
    }

    /// The first variable in each file of manifests that is written as the stack file would write it.
    fn literals(&self, components: &[Component]) -> Vec<Finding> {
        let mut seen = BTreeSet::new();
        let mut check = |object: &Object| {
            let Origin::Document { text, rendering, .. } = &object.origin else { return None };
            let template = rendering.as_ref().and_then(|rendering| rendering.template.as_ref());
            let (file, kind) = template.map_or((&text.source, FileKind::Manifest), |file| (file, FileKind::Template));
            seen.insert(file.name.clone()).then_some(())?;
            let finding = self.variables.literal_in(&file.span(0..file.text.len()), kind, Some(&object.component))?;
            Some(finding.in_component(&object.component))
        };
        components.iter().filter(|it| it.release.is_none()).flat_map(|it| &it.objects).filter_map(&mut check).collect()
    }

    fn check_releases(&self, target: &RenderContext) -> Result<(), LoadError> {
        let releases = self.releases(&target.default_namespace);
        let charts = self.file.components.iter().filter(|spec| matches!(spec.source, SourceSpec::Helm(_)));
        let checks = charts.zip(&releases).enumerate().map(|(position, (spec, release))| {
            if !releases[..position].contains(release) {
                return Ok(());
            }
            let message = format!("two components are the release `{}` in the namespace `{}`", release.1, release.0);
            Err(INVALID_STACK_FILE.error(message).label(spec.header.declared.clone(), "").into())
        });
        LoadError::gather(checks).map(drop)
    }

    /// The warnings so far, unless there are errors.
    fn take_findings(&mut self) -> Result<Vec<Finding>, LoadError> {
        self.variables.obstacle.take().map_or(Ok(()), Err)?;
        let (mut errors, warnings): (Vec<_>, _) =
            mem::take(&mut self.variables.findings).into_iter().partition(Finding::is_error);
        let place = |error: &Finding| error.labels.first().map(|it| (it.span.source.name.clone(), it.span.range.start));
        errors.sort_by_key(place);
        errors.dedup_by_key(|error| (place(error), error.message.clone()));
        if errors.is_empty() { Ok(warnings) } else { Err(self.masked(LoadError::Input(errors))) }
    }

    fn masked(&self, error: LoadError) -> LoadError {
        match error.map(|finding| self.variables.secrets.mask_finding(finding)) {
            LoadError::Input(findings) => LoadError::Input(missing_decryption_key::merge(findings)),
            other @ LoadError::CannotRun(_) => other,
        }
    }
}

fn read(
    found: detect::Found,
    inputs: &Inputs,
    variables: &mut Variables,
    services: &Services,
) -> Result<StackFile, LoadError> {
    let refuse = |message: String| Err(LoadError::option(INVALID_OPTION.error(message)));
    for (option, name) in [("--name", &inputs.name), ("--namespace", &inputs.namespace)] {
        if name.as_deref().is_some_and(|name| !is_name(name)) {
            return refuse(format!("`{option}` must be {NAME_FORM}"));
        }
    }
    let detect::Found { stack_file: source, components: others, foreign } = found;
    let mut file = match source {
        Some(source) => StackFile::read(&source, inputs.environment.as_deref(), &inputs.set, variables)?,
        None if inputs.environment.is_some() && !foreign.iter().any(Foreign::has_environments) => {
            return refuse("`--env` needs a stack file or a helmfile".to_owned());
        }
        None => {
            inputs.set.iter().try_for_each(|assignment| variables.set(assignment, true))?;
            variables.settle(None);
            StackFile::default()
        }
    };
    if let (Some(given), Some(own)) = (&inputs.name, &file.settings.name)
        && given != own
    {
        return refuse(format!("`--name` is `{given}`, but the stack file names the stack `{own}`"));
    }
    file.settings.name = file.settings.name.or_else(|| inputs.name.clone());
    let taken: Vec<&str> = file.components.iter().map(|spec| spec.header.name.as_str()).collect();
    Translation::of(&foreign, &taken, inputs, services)?.add_to(&mut file)?;
    for mut spec in others {
        let stem = spec.header.name.clone();
        for number in 2.. {
            if !file.components.iter().any(|other| other.header.name == spec.header.name) {
                break;
            }
            spec.header.name = format!("{stem}-{number}");
        }
        file.components.push(spec);
    }
    for spec in file.components.iter_mut().filter(|spec| spec.header.namespace.is_none()) {
        spec.header.namespace.clone_from(&inputs.namespace);
        if let Some(given) = inputs.namespace.as_ref().filter(|_| spec.source.external().is_none()) {
            file.settings.default_namespace = DefaultNamespace::Given(given.clone());
        }
    }
    let declared = &file.settings.environments;
    if !declared.is_empty() || foreign.iter().any(Foreign::has_environments) {
        // That is helmfile's name for no environment.
        let chosen = inputs.environment.clone().filter(|name| name != "default" || declared.contains(name));
        file.settings.environment = Some(chosen.unwrap_or_default());
    }
    Ok(file)
}
