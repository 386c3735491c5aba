//! Makes the objects of many components at once, where what one chart renders depends on the CRDs of the others.

use std::cell::OnceCell;
use std::cmp::Reverse;
use std::collections::BTreeSet;
use std::sync::Arc;
use std::thread;

use bringup_model::{
    ApiResource, Apis, Component, Deferral, Finding, GroupKind, Object, Origin, RandomField, Release, Role, Source,
    kinds,
};
use bringup_tools::Tool;
use serde_json::Value;

use crate::rules::render_postponed::RENDER_POSTPONED;
use crate::scheduling::Scheduling;
use crate::services::Services;
use crate::sources::helm::{ChartRenderer, Trial};
use crate::sources::{Made, SourceSpec, blank};
use crate::stack_file::Spec;
use crate::{LoadError, RenderContext, Secrecy, parallel, patch, rules, sops};

/// Each round lets a CRD that depends on another chart's CRD show itself.
const MAX_ROUNDS: usize = 10;
/// Downloads wait on the network, not on a core.
pub(crate) const DOWNLOADS: usize = 8;

/// A component on its way to its objects.
pub(crate) struct Part {
    pub(crate) spec: Spec,
    /// Where its objects go unless they say otherwise.
    pub(crate) namespace: String,
    pub(crate) chart: Option<ChartRenderer>,
    /// The capabilities, of those that the chart asks about, with which it was last rendered.
    pub(crate) answers: Option<BTreeSet<String>>,
    capabilities: BTreeSet<String>,
    /// What further renders have shown.
    remarks: Vec<Finding>,
    random_in_hooks: Vec<RandomField>,
    random_in_objects: Vec<RandomField>,
    pub(crate) objects_as_deployed: Option<Vec<Object>>,
    /// The kinds that its templates have defined. A chart may ship a CRD only while it is absent, so it isn't told of these.
    own_kinds: BTreeSet<GroupKind>,
    pub(crate) made: Result<Made, LoadError>,
    pub(crate) deferral: Option<Deferral>,
    is_open: bool,
    services: Services,
}

impl Part {
    pub(crate) fn new(spec: Spec, target: &RenderContext, services: &Services) -> Self {
        let namespace = spec.header.namespace.clone().unwrap_or_else(|| target.default_namespace.clone());
        let deferral = spec.source.external().or(spec.trace.is_pending.then_some(Deferral::Outputs));
        Self {
            spec,
            namespace,
            chart: None,
            answers: None,
            capabilities: BTreeSet::new(),
            remarks: Vec::new(),
            random_in_hooks: Vec::new(),
            random_in_objects: Vec::new(),
            objects_as_deployed: None,
            own_kinds: BTreeSet::new(),
            made: Ok(Made::default()),
            deferral,
            is_open: false,
            services: services.clone(),
        }
    }

    pub(crate) fn objects(&self) -> &[Object] {
        self.made.as_ref().map_or(&[], |made| &made.objects)
    }

    /// What its chart was told that the cluster serves.
    pub(crate) fn capabilities(&self) -> &BTreeSet<String> {
        &self.capabilities
    }

    /// Patches come last, so that they have the last word.
    pub(crate) fn finish(&self, made: Result<Made, LoadError>, scheduling: &Scheduling) -> Result<Made, LoadError> {
        let mut made = made.map_err(|error| error.map(sops::objects::explain))?;
        let (treatment, services) = (self.spec.treatment.as_ref(), &self.services);
        treatment.map_or(Ok(()), |it| it.apply(&mut made, &services.tools))?;
        made.is_decrypted = sops::objects::decrypt(&mut made.objects, |all| self.files_of(all), &services.sops)?;
        for object in &mut made.objects {
            object.component.clone_from(&self.spec.header.name);
            scheduling.apply(object, &self.spec.header.name);
        }
        patch::apply(&self.spec.patches, &mut made, &self.namespace)?;
        if services.sops.secrecy == Secrecy::Required {
            sops::objects::refuse(&made.objects)?;
        }
        match treatment {
            Some(treatment) => treatment.mark_hooks(&mut made),
            None => made.mark_hooks(),
        }
        Ok(made)
    }

    /// The user's files from which these objects come as they are written.
    fn files_of(&self, objects: &[Object]) -> Vec<Arc<Source>> {
        let file = |object: &Object| match &object.origin {
            Origin::Document { text, rendering: None, .. } if self.chart.is_none() => Some(Arc::clone(&text.source)),
            _ => None,
        };
        let mut files: Vec<_> = match &self.spec.source {
            SourceSpec::Kustomize(_) | SourceSpec::Overlay(_) => {
                self.spec.source.files().unwrap_or_default().iter().filter_map(|it| it.read().ok()).collect()
            }
            _ => objects.iter().filter_map(file).collect(),
        };
        files.dedup_by(|one, other| Arc::ptr_eq(one, other));
        files
    }

    fn open(&mut self, scheduling: &Scheduling, services: &Services) {
        self.is_open = true;
        match &self.spec.source {
            SourceSpec::Helm(chart) => match ChartRenderer::new(chart, &self.namespace, services) {
                Ok(renderer) => self.chart = Some(renderer),
                Err(error) => self.made = Err(error),
            },
            SourceSpec::Manifests(files) if files.is_empty() && self.spec.trace.is_pending => {}
            source => self.made = self.finish(source.make(services), scheduling),
        }
        // Reading it has shown a missing chart or a broken file, but what it gave is incomplete.
        if let (Ok(made), Some(Deferral::Outputs)) = (&mut self.made, &self.deferral) {
            let note = RENDER_POSTPONED
                .note("this component reads a playbook's outputs, so it is checked only after the playbook has run");
            *made = Made { findings: vec![note.label(self.spec.header.declared.clone(), "")], ..Made::default() };
            self.chart = None;
        }
    }

    fn crds(&self) -> impl Iterator<Item = &Object> {
        self.objects().iter().filter(|object| object.is(&kinds::CRD) && object.role != Role::Tombstone)
    }

    /// What the chart should be told, if that differs from what it was told the last time.
    fn changed_capabilities(&self, served: &Apis, added: &[ApiResource]) -> Option<BTreeSet<String>> {
        let asks = &self.chart.as_ref()?.scan.asks;
        if self.answers.is_some() && asks.is_nothing() {
            return None;
        }
        let mut capabilities = served.helm_capabilities();
        let added = added.iter().filter(|api| !self.own_kinds.contains(&api.kind));
        capabilities.extend(added.cloned().collect::<Apis>().helm_capabilities());
        (self.answers != Some(asks.answers(&capabilities))).then_some(capabilities)
    }

    fn render(&mut self, target: &RenderContext, capabilities: BTreeSet<String>, scheduling: &Scheduling) {
        let Some(chart) = &self.chart else { return };
        self.answers = Some(chart.scan.asks.answers(&capabilities));
        self.made = self.finish(
            chart.render(&chart.release.values, chart.next_revision(target), target, &capabilities),
            scheduling,
        );
        self.capabilities = capabilities;
        let templated =
            self.crds().filter(|crd| crd.role != Role::ChartCrd).map(|crd| GroupKind::defined_by(&crd.body));
        self.own_kinds.extend(templated.collect::<Vec<_>>());
    }

    fn try_variations(&mut self, target: &RenderContext, scheduling: &Scheduling) {
        let (Some(renderer), Ok(made)) = (&self.chart, &self.made) else { return };
        let render_as = |values: &Value, revision| {
            Some(self.finish(renderer.render(values, revision, target, &self.capabilities), scheduling).ok()?.objects)
        };
        let render = |values: &Value| render_as(values, renderer.next_revision(target));
        let trial = Trial { renderer, objects: &made.objects, render: &render, unstable_fields: OnceCell::new() };
        let mut remarks = rules::ignored_value::check(&trial);
        remarks.extend(rules::unstable_render::check(&trial, target));
        // A chart that calls `lookup` gets this render when it gets to see the cluster.
        let deployed =
            renderer.deployed_revision(target).filter(|_| renderer.scan.lookups.is_empty() || target.access.is_none());
        let as_deployed = deployed.and_then(|revision| render_as(&renderer.release.values, revision));
        let in_objects = if target.access.is_none() { trial.random_in_objects() } else { Vec::new() };
        (self.random_in_hooks, self.random_in_objects, self.remarks, self.objects_as_deployed) =
            (trial.random_in_hooks(), in_objects, remarks, as_deployed);
    }

    pub(crate) fn into_component(self) -> Result<(Component, Vec<Finding>), LoadError> {
        let name = self.spec.header.name.clone();
        let own = |finding: Finding| finding.in_component(&name);
        let Made { objects, findings, unmatched, mut empty_inputs, is_decrypted } =
            self.made.map_err(|error| error.map(own))?;
        if self.deferral.is_none() && !unmatched.is_empty() {
            return Err(LoadError::Input(unmatched).map(own));
        }
        if let (Some(renderer), SourceSpec::Helm(chart)) = (&self.chart, &self.spec.source) {
            empty_inputs
                .extend(chart.empty_values().iter().cloned().chain(blank::in_chart(&renderer.release, &objects)));
        }
        let component = Component {
            objects,
            empty_inputs,
            release: self.chart.map(|chart| Release {
                is_patched: !self.spec.patches.is_empty(),
                objects_as_deployed: self.objects_as_deployed,
                random_in_hooks: self.random_in_hooks,
                random_in_objects: self.random_in_objects,
                ..chart.release
            }),
            is_payload: matches!(self.spec.source, SourceSpec::Payload(_)),
            is_external: self.spec.source.external().is_some(),
            reads_secret: self.spec.trace.is_secret || is_decrypted,
            deferral: self.deferral,
            ..self.spec.header
        };
        Ok((component, findings.into_iter().chain(self.remarks).map(own).collect()))
    }
}

/// The kinds that the parts bring, whether or not the cluster has them already.
pub(crate) fn added_apis(parts: &[Part], served: &Apis) -> Vec<ApiResource> {
    let defined = parts.iter().flat_map(Part::crds).flat_map(|crd| ApiResource::of_crd(&crd.body));
    let provided =
        parts.iter().flat_map(|part| &part.spec.provided_apis).filter(|api| served.versions(&api.kind).is_empty());
    defined.chain(provided.cloned()).collect()
}

/// Leaves each part with its objects or its error. Nothing here reads the cluster.
pub(crate) fn assemble(parts: &mut [Part], target: &RenderContext, scheduling: &Scheduling, services: &Services) {
    make(parts, target, scheduling, services);
    try_variations(parts, target, scheduling);
}

/// It may be called again once there are more parts, and then renders only what their CRDs change.
pub(crate) fn make(parts: &mut [Part], target: &RenderContext, scheduling: &Scheduling, services: &Services) {
    thread::scope(|scope| {
        if parts.iter().any(|part| matches!(part.spec.source, SourceSpec::Helm(_))) {
            // Finding Helm runs it once, which takes as long as reading the charts. Its error comes again when it is needed.
            scope.spawn(|| services.tools.locate(Tool::Helm).ok());
        }
        let new = parts.iter_mut().filter(|part| !part.is_open);
        parallel::map(new.collect(), DOWNLOADS, |part| part.open(scheduling, services));
    });
    for _ in 0..MAX_ROUNDS {
        let added = added_apis(parts, &target.apis);
        let mut stale: Vec<_> = parts
            .iter_mut()
            .filter_map(|part| Some((part.changed_capabilities(&target.apis, &added)?, part)))
            .collect();
        if stale.is_empty() {
            break;
        }
        stale.sort_by_cached_key(|(_, part)| Reverse(part.chart.as_ref().map(ChartRenderer::size)));
        parallel::map(stale, parallel::cores(), |(capabilities, part)| part.render(target, capabilities, scheduling));
    }
}

pub(crate) fn try_variations(parts: &mut [Part], target: &RenderContext, scheduling: &Scheduling) {
    parallel::map(parts.iter_mut().collect(), parallel::cores(), |part| part.try_variations(target, scheduling));
}
