//! One file for each deployer.

mod argocd;
mod flux;
mod health_checks;
mod helm;
mod helmfile;
mod scripts;

use bringup_model::{GroupKind, kinds};
use serde_json::Value;

use crate::files::Files;
use crate::part::{Layout, Part};

#[derive(Clone, Debug)]
pub enum BundleFormat {
    Helm,
    Helmfile,
    Flux {
        namespace: String,
        /// The name of the GitRepository, in that namespace, that has the bundle.
        source: String,
        /// The bundle's folder in that repository.
        path: String,
    },
    ArgoCd {
        namespace: String,
        repository: String,
        revision: String,
        path: String,
    },
}

impl BundleFormat {
    pub(crate) fn write(&self, layout: &Layout, files: &mut Files) {
        match self {
            Self::Helm => helm::write(layout, files),
            Self::Helmfile => helmfile::write(layout, files),
            Self::Flux { namespace, source, path } => flux::Flux { layout, namespace, source, path }.write(files),
            Self::ArgoCd { namespace, repository, revision, path } => {
                argocd::ArgoCd { layout, namespace, repository, revision, path }.write(files);
            }
        }
    }

    pub fn name(&self) -> &'static str {
        match self {
            Self::Helm => "Helm",
            Self::Helmfile => "helmfile",
            Self::Flux { .. } => "Flux",
            Self::ArgoCd { .. } => "Argo CD",
        }
    }

    /// How to install, and what never holds with this deployer, in Markdown.
    pub(crate) fn manual(&self) -> &'static str {
        match self {
            Self::Helm => include_str!("helm.md"),
            Self::Helmfile => include_str!("helmfile.md"),
            Self::Flux { .. } => include_str!("flux.md"),
            Self::ArgoCd { .. } => include_str!("argocd.md"),
        }
    }
}

/// The name of a part's object in the deployer's own namespace, where other stacks have theirs.
fn qualified_name(layout: &Layout, part: &Part) -> String {
    const LONGEST: usize = 57;
    let stack = layout.plan.stack.name.as_ref().filter(|_| part.component.is_some());
    stack
        .map(|stack| format!("{stack}-{}", part.name))
        .filter(|name| name.len() <= LONGEST)
        .unwrap_or(part.name.clone())
}

/// That of the object that holds all the parts. No part's name has a dot.
fn root_name(layout: &Layout) -> String {
    format!("{}.root", layout.plan.stack.name.as_deref().unwrap_or("stack"))
}

/// Whether deleting it would take data with it.
fn holds_data(object: &Value) -> bool {
    [&kinds::CRD, &kinds::NAMESPACE, &kinds::CLAIM].contains(&&GroupKind::of(object))
}
