//! Finds what HelmReleases, Kustomizations and Applications install, and writes it down as a stack to load.

use std::collections::{BTreeMap, BTreeSet};

use bringup_model::{Component, FieldPath, Finding, Json, Object, Role, quoted_list, yaml};
use serde_json::{Value, json};

use super::{Unit, argocd, flux};
use crate::files::slug;
use crate::rules::order_not_checked::ORDER_NOT_CHECKED;

pub const STACK_FILE: &str = "bringup.yaml";
/// Leaves room for a number in the name of a release.
const LONGEST_STEM: usize = 40;

/// What a path of the repository holds, with its absolute name.
pub enum Folder {
    Chart(String),
    Kustomization(String),
    /// Or any other file or folder.
    Manifests(String),
}

#[derive(Default)]
pub struct Contents {
    pub(super) is_flux: bool,
    pub(super) deployments: Vec<Deployment>,
    pub(super) findings: Vec<Finding>,
    /// The entries of the stack file, and the values files beside it.
    entries: Vec<Value>,
    files: BTreeMap<String, String>,
    without_crds: BTreeSet<String>,
}

/// A HelmRelease, a Kustomization or an Application.
pub(super) struct Deployment {
    pub(super) object: Object,
    /// Those that it installs.
    pub(super) components: Vec<String>,
}

/// One source of a deployment.
#[derive(Default)]
pub(super) struct Content {
    /// From the root of the repository.
    pub(super) path: Option<String>,
    /// Or else a remote chart, as under `helm` in a stack file.
    pub(super) chart: Value,
    pub(super) namespace: Option<String>,
    pub(super) release: Option<String>,
    pub(super) value_files: Vec<String>,
    /// YAML.
    pub(super) values: Vec<String>,
    pub(super) skips_crds: bool,
    /// Settings that change the objects, and that aren't followed.
    pub(super) unread: Vec<&'static str>,
}

impl Deployment {
    pub(super) fn unit(&self) -> Unit {
        Unit::new(self.object.key.to_string(), self.object.origin.locate(&FieldPath::default()))
    }
}

impl Contents {
    pub fn for_flux() -> Self {
        Self { is_flux: true, ..Self::default() }
    }

    pub fn for_argo_cd() -> Self {
        Self::default()
    }

    pub fn is_for_argo_cd(&self) -> bool {
        !self.is_flux
    }

    pub(super) fn is_deployers(&self, object: &Object) -> bool {
        let kind = &object.key.kind;
        if self.is_flux {
            kind.group.ends_with(".toolkit.fluxcd.io")
        } else {
            kind.group == "argoproj.io" && kind.kind.starts_with("App")
        }
    }

    /// Looks through the input's components, and those loaded since. If there is more to load, returns the files of a
    /// stack that has it all. What is loaded may hold further deployments.
    pub fn discover(
        &mut self,
        given: &[Component],
        loaded: &[Component],
        look: impl Fn(&str) -> Option<Folder>,
    ) -> Option<BTreeMap<String, String>> {
        let known = self.entries.len();
        let all: Vec<&Object> = given.iter().chain(loaded).flat_map(|component| &component.objects).collect();
        let kinds: &[_] =
            if self.is_flux { &[&flux::HELM_RELEASE, &flux::KUSTOMIZATION] } else { &[&argocd::APPLICATION] };
        for object in all.iter().copied().filter(|object| kinds.contains(&&object.key.kind)) {
            if let Some(earlier) = self.deployments.iter_mut().find(|it| it.object.key == object.key) {
                // The input may show it loose, and now it is known which deployment holds it.
                earlier.object.component.clone_from(&object.component);
                continue;
            }
            let components = match Self::counterpart(object, given) {
                Some(component) => vec![component.name.clone()],
                None => self.enter(object, &all, given, &look),
            };
            self.deployments.push(Deployment { object: object.clone(), components });
        }
        let stack = (STACK_FILE.to_owned(), yaml::emit(&json!({"version": 1, "components": self.entries})));
        (self.entries.len() > known).then(|| self.files.clone().into_iter().chain([stack]).collect())
    }

    /// Leaves out what the deployer is told to skip.
    pub fn trim(&self, loaded: &mut [Component]) {
        for component in loaded.iter_mut().filter(|it| self.without_crds.contains(&it.name)) {
            component.objects.retain(|object| object.role != Role::ChartCrd);
        }
    }

    /// The input's own component of the same name or release.
    fn counterpart<'a>(object: &Object, given: &'a [Component]) -> Option<&'a Component> {
        let release =
            object.text("spec.source.helm.releaseName").map_or_else(|| flux::release_name(object), str::to_owned);
        given.iter().filter(|it| it.name != object.component).find(|component| match &component.release {
            Some(own) => !object.is(&flux::KUSTOMIZATION) && (own.name == release || component.name == object.key.name),
            None => !object.is(&flux::HELM_RELEASE) && component.name == object.key.name,
        })
    }

    /// Adds an entry for each source of a deployment, and returns their names.
    fn enter(
        &mut self,
        object: &Object,
        all: &[&Object],
        given: &[Component],
        look: &impl Fn(&str) -> Option<Folder>,
    ) -> Vec<String> {
        let contents = if self.is_flux {
            vec![flux::content(object, all)]
        } else {
            argocd::contents(object).into_iter().map(Ok).collect()
        };
        let mut names = Vec::new();
        for content in contents {
            let name = self.free_name(&object.key.name, given);
            let (entry, content) = match content.and_then(|content| Ok((self.entry(&name, &content, look)?, content))) {
                Ok(found) => found,
                Err(why) => {
                    let message = format!("what {} installs is not checked: {why}", object.key);
                    self.findings.push(
                        ORDER_NOT_CHECKED
                            .warning(message)
                            .at(object, "", "")
                            .help("run the check from the root of the repository that has its source"),
                    );
                    continue;
                }
            };
            self.entries.push(entry);
            if content.skips_crds || object.at("spec.install.crds") == "Skip" {
                self.without_crds.insert(name.clone());
            }
            if !content.unread.is_empty() {
                let unread = quoted_list(BTreeSet::from_iter(&content.unread));
                let message = format!("{} is checked without its {unread}", object.key);
                self.findings.push(ORDER_NOT_CHECKED.note(message).at(object, "", ""));
            }
            names.push(name);
        }
        names
    }

    fn free_name(&self, wanted: &str, given: &[Component]) -> String {
        let stem = slug(wanted, LONGEST_STEM);
        let is_free = |name: &String| {
            !given.iter().any(|it| it.name == *name) && !self.entries.iter().any(|it| it["name"] == *name)
        };
        let numbered = (2..usize::MAX).map(|number| format!("{stem}-{number}"));
        [stem.trim_matches('-').to_owned()].into_iter().chain(numbered).find(is_free).unwrap_or_default()
    }

    fn entry(
        &mut self,
        name: &str,
        content: &Content,
        look: &impl Fn(&str) -> Option<Folder>,
    ) -> Result<Value, String> {
        let find = |path: &String| look(path).ok_or(format!("there is no `{path}` in this folder"));
        let mut entry = json!({"name": name});
        if let Some(namespace) = &content.namespace {
            entry["namespace"] = namespace.as_str().into();
        }
        let mut helm = match content.path.as_ref().map(find).transpose()? {
            None => content.chart.clone(),
            Some(Folder::Chart(path)) => json!({"chart": path}),
            Some(Folder::Kustomization(path)) => {
                entry["kustomize"] = path.into();
                return Ok(entry);
            }
            Some(Folder::Manifests(path)) => {
                entry["manifests"] = json!([path]);
                return Ok(entry);
            }
        };
        let mut values = Vec::new();
        for file in &content.value_files {
            let (Folder::Chart(path) | Folder::Kustomization(path) | Folder::Manifests(path)) = find(file)?;
            values.push(path);
        }
        // In files of their own, where nothing is taken for an expression.
        for text in &content.values {
            let path = format!("{name}.{}.yaml", values.len());
            self.files.insert(path.clone(), text.clone());
            values.push(path);
        }
        helm["values"] = values.into();
        helm["release"] = json!(content.release);
        entry["helm"] = helm
            .entries("")
            .filter(|(_, value)| !value.is_null())
            .map(|(key, value)| (key.clone(), value.clone()))
            .collect();
        Ok(entry)
    }
}
