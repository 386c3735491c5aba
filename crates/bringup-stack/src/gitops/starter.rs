//! The components of a stack file that installs what Flux or Argo CD does.

use std::collections::BTreeMap;
use std::path::Path;

use bringup_model::gitops::{Controller, Deployment, GitOps};
use bringup_model::rules::order_not_checked::is_not_followed;
use bringup_model::secret::STAND_IN;
use bringup_model::{Finding, Json, Object, Severity, yaml};
use bringup_tools::Tools;
use serde_json::{Value, json};

use crate::assemble::Part;
use crate::files::relative_path;
use crate::loader::Parts;
use crate::rules::unsupported_key::UNSUPPORTED_KEY;
use crate::services::Services;
use crate::sources::helm::{HelmSpec, Location, merge};
use crate::sources::{Made, Manifest, SourceSpec};
use crate::{Inputs, LoadError, Loader, RenderContext, Secrecy, sops};

#[derive(Default)]
pub(crate) struct Translated {
    pub(crate) components: Vec<Value>,
    /// Files to write, by their paths from the stack file's folder.
    pub(crate) companions: Vec<(String, String)>,
    pub(crate) findings: Vec<Finding>,
}

/// `None` if the inputs have nothing for either controller. Paths will hold in `folder`.
pub(crate) fn to_stack(inputs: &Inputs, folder: &Path, tools: &Tools) -> Result<Option<Translated>, LoadError> {
    for controller in [Controller::Flux, Controller::ArgoCd] {
        let inputs = Inputs { controller: Some(controller), secrecy: Secrecy::Unread, ..inputs.clone() };
        let mut loader = Loader::open(&inputs, tools)?;
        let Parts { all, gitops, findings, .. } = loader.parts(&RenderContext::default());
        LoadError::gather(all.iter().map(|part| part.made.as_ref().map_err(LoadError::clone)))?;
        if let Some(gitops) = gitops.filter(|gitops| !gitops.deployments.is_empty()) {
            let writer = Writer { gitops: &gitops, folder, services: loader.services(), done: Translated::default() };
            return Ok(Some(writer.write(&all, findings)));
        }
    }
    Ok(None)
}

struct Writer<'a> {
    gitops: &'a GitOps,
    folder: &'a Path,
    services: &'a Services,
    done: Translated,
}

impl Writer<'_> {
    fn write(mut self, parts: &[Part], findings: Vec<Finding>) -> Translated {
        let mut entries = BTreeMap::new();
        for part in parts {
            match self.entry(part) {
                Ok(entry) => entries.extend(entry.map(|entry| (part.spec.header.name.clone(), entry))),
                Err(error) => self.done.findings.extend(error.findings().iter().cloned()),
            }
        }
        let written = |deployment: &'_ Deployment| {
            deployment.components.iter().filter(|it| entries.contains_key(*it)).cloned().collect::<Vec<_>>()
        };
        for (name, entry) in &entries {
            let own = self.gitops.deployments.iter().find(|it| it.components.contains(name));
            let earlier = self.gitops.deployments.iter().filter(|other| own.is_some_and(|own| own.depends_on(other)));
            let (mut entry, needs) = (entry.clone(), earlier.flat_map(written).collect::<Vec<_>>());
            if !needs.is_empty() {
                entry["needs"] = needs.into();
            }
            self.done.components.push(entry);
        }
        // A chart that couldn't be downloaded is named all the same. Anything else that wasn't followed is missing.
        self.done.findings.extend(findings.into_iter().map(|finding| {
            let is_written =
                finding.component.as_ref().is_some_and(|name| entries.get(name).is_some_and(|it| it.has("helm")));
            if is_not_followed(&finding) && !is_written {
                Finding { severity: Severity::Error, ..finding }
            } else {
                finding
            }
        }));
        self.done
    }

    fn entry(&mut self, part: &Part) -> Result<Option<Value>, LoadError> {
        let (header, source) = (&part.spec.header, &part.spec.source);
        let mut entry = json!({"name": header.name});
        header.namespace.iter().for_each(|namespace| entry["namespace"] = namespace.as_str().into());
        let is_unfetched = matches!(source, SourceSpec::Helm(_)) && part.chart.is_none();
        if !is_unfetched && part.objects().iter().all(|object| self.is_controllers(object)) {
            return Ok(None);
        }
        let plain = if let SourceSpec::Overlay(overlay) = source { overlay.plain() } else { Some(source.clone()) };
        let plain = plain.filter(|_| part.spec.treatment.as_ref().is_none_or(|it| it.artifact.is_none()));
        let (before, after) = self.objects(part, plain.as_ref())?;
        let text = if let Some((patches, plain)) =
            before.and_then(|before| patches(&before, &after, header.namespace.as_deref())).zip(plain)
        {
            merge(&mut entry, self.source(&plain, part));
            if !patches.is_empty() {
                entry["patches"] = patches.into();
            }
            String::new()
        } else {
            entry["manifests"] = json!([format!("manifests/{}.yaml", header.name)]);
            after.iter().map(|object| yaml::emit(&object.body)).collect::<Vec<_>>().join("---\n")
        };
        let (all, secrets) = (format!("{entry}{text}"), &self.services.sops.secrets);
        if all.contains(STAND_IN) || all.contains(sops::START) || part.spec.trace.is_secret && secrets.is_in(&all) {
            let message = format!(
                "`{}` is left out, since it takes variables or values from a secret or from the cluster",
                header.name
            );
            let finding = UNSUPPORTED_KEY.error(message).label(header.declared.clone(), "");
            return Err(finding
                .help("write the component by hand, with an encrypted file under `vars` or `values`")
                .into());
        }
        self.done
            .companions
            .extend((!text.is_empty()).then(|| (entry["manifests"][0].text_or_empty("").to_owned(), text)));
        Ok(Some(entry))
    }

    /// As the plain source gives them, if there is one that does, and as the controller would apply them.
    fn objects(
        &self,
        part: &Part,
        plain: Option<&SourceSpec>,
    ) -> Result<(Option<Vec<Object>>, Vec<Object>), LoadError> {
        let target = RenderContext::default();
        let rendered = part.chart.as_ref().map(|chart| {
            chart.render(&chart.release.values, chart.next_revision(&target), &target, part.capabilities())
        });
        let mut made: Made = rendered.unwrap_or_else(|| part.spec.source.make(self.services))?;
        let before = match &part.spec.source {
            SourceSpec::Overlay(_) => plain.and_then(|plain| plain.make(self.services).ok()).map(|made| made.objects),
            _ => Some(made.objects.clone()),
        };
        part.spec.treatment.iter().try_for_each(|treatment| treatment.apply(&mut made, &self.services.tools))?;
        made.objects.retain(|object| !self.is_controllers(object));
        Ok((before, made.objects))
    }

    /// What `flux bootstrap` writes is of no use without Flux either.
    fn is_controllers(&self, object: &Object) -> bool {
        self.gitops.controller.reads(&object.key.kind) || object.label("app.kubernetes.io/part-of") == Some("flux")
    }

    fn path(&self, path: &Path) -> String {
        Path::new(".").join(relative_path(self.folder, path)).display().to_string()
    }

    fn source(&self, source: &SourceSpec, part: &Part) -> Value {
        let path = |manifest: &Manifest| match manifest {
            Manifest::Path(place) => Some(self.path(&place.path)),
            Manifest::Text(source) => Some(self.path(Path::new(&source.name))),
            _ => None,
        };
        match source {
            SourceSpec::Helm(chart) => json!({"helm": self.chart(chart, part)}),
            SourceSpec::Kustomize(folder) => json!({"kustomize": self.path(&folder.path)}),
            SourceSpec::Manifests(files) => json!({"manifests": files.iter().filter_map(path).collect::<Value>()}),
            _ => json!({}),
        }
    }

    fn chart(&self, chart: &HelmSpec, part: &Part) -> Value {
        let mut entry = match &chart.location {
            Location::Remote(remote) => remote.to_entry(),
            Location::Local(place, _) => json!({"chart": self.path(&place.path)}),
            Location::Git(..) => json!({}),
        };
        if chart.release != part.spec.header.name {
            entry["release"] = chart.release.as_str().into();
        }
        let replaced = part.chart.as_ref().filter(|_| !chart.repackaging.defaults.is_empty());
        let mut values = replaced.map_or(json!({}), |renderer| renderer.release.default_values.clone());
        merge(&mut values, chart.values.merged.clone());
        if values.entries("").next().is_some() {
            entry["values"] = json!([values]);
        }
        entry
    }
}

/// Those that turn the first objects into the second. `None` if an object is new or renamed.
fn patches(before: &[Object], after: &[Object], namespace: Option<&str>) -> Option<Vec<Value>> {
    let mut left: Vec<&Object> = before.iter().collect();
    let target = |object: &Object| {
        let place = object.namespace().map(|namespace| format!("{namespace}/")).unwrap_or_default();
        format!("{}/{place}{}", object.key.kind, object.key.name)
    };
    let mut all = Vec::new();
    for object in after {
        let is_namesake = |it: &&Object| it.key.kind == object.key.kind && it.key.name == object.key.name;
        let position = left.iter().position(|it| it.key == object.key).or_else(|| left.iter().position(is_namesake))?;
        let (original, mut wanted) = (left.remove(position), object.clone());
        if original.namespace().is_none() && object.namespace() == namespace {
            wanted.set_namespace(None);
        }
        let operations = json_patch::diff(&original.body, &wanted.body);
        all.extend((!operations.is_empty()).then(|| json!({"target": target(original), "json": operations})));
    }
    let dropped: Vec<_> = left.into_iter().map(target).collect();
    Some((!dropped.is_empty()).then(|| json!({"target": dropped, "remove": true})).into_iter().chain(all).collect())
}
