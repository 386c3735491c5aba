//! One file for each deployer.

mod argocd;
mod flux;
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
        /// The name of the GitRepository, in `flux-system`, that has the bundle.
        source: String,
        /// The bundle's folder in that repository.
        path: String,
    },
    ArgoCd {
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
            Self::Flux { source, path } => flux::Flux { layout, source, path }.write(files),
            Self::ArgoCd { repository, revision, path } => {
                argocd::ArgoCd { layout, repository, revision, path }.write(files);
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

/// Whether deleting it would take data with it.
fn holds_data(object: &Value) -> bool {
    [&kinds::CRD, &kinds::NAMESPACE, &kinds::CLAIM].contains(&&GroupKind::of(object))
}
