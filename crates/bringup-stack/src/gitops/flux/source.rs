//! The object that a `sourceRef` or a `chartRef` names.

use bringup_model::{GroupKind, Json, ObjectKey};
use serde_json::Value;

use super::artifact;
use crate::LoadError;
use crate::files::Place;
use crate::gitops::reading::Context;
use crate::gitops::repository::confined;

const GROUP: &str = "source.toolkit.fluxcd.io";

pub(super) struct Source {
    pub(super) key: ObjectKey,
    /// Null if neither the repository nor the cluster has it.
    pub(super) body: Value,
}

impl Source {
    /// `namespace` is that of the object that has the reference.
    pub(super) fn of(context: &Context, reference: &Value, namespace: Option<&str>) -> Self {
        let kind = GroupKind::new(GROUP, reference.text_or_empty("kind"));
        let key = kind.named(reference.text("namespace").or(namespace), reference.text_or_empty("name"));
        Self { body: context.world.get(&key).cloned().unwrap_or_default(), key }
    }

    pub(super) fn is(&self, kind: &str) -> bool {
        self.key.kind.kind == kind
    }

    pub(super) fn spec(&self, context: &Context, field: &str) -> Result<&Value, LoadError> {
        let why = || format!("its source, {}, is not in the repository", self.key);
        self.body.get("spec").ok_or_else(|| context.not_followed(field, &why()))
    }

    /// A path in its artifact, and the artifact's root. An OCIRepository or a Bucket is often the repository itself, pushed.
    pub(super) fn find(&self, context: &mut Context, path: &str, field: &str) -> Result<(Place, Place), LoadError> {
        if self.is("ExternalArtifact") {
            let root = artifact::assemble(context, self, field)?;
            let place = root.join(confined(path)).tidy();
            let why = format!("{} has no `{path}`", self.key);
            return if place.path.exists() { Ok((place, root)) } else { Err(context.not_followed(field, &why)) };
        }
        let (url, reference) =
            (self.body.text("spec.url").or(self.body.text("spec.bucketName")), self.body.at("spec.ref"));
        let revision = ["commit", "name", "semver", "tag", "branch"].into_iter().find_map(|key| reference.text(key));
        // What is included has its place in the artifact, and none in the working tree.
        let has_others = self.body.has("spec.include") || !self.is("GitRepository");
        let place =
            context.find(url, if has_others { "another" } else { revision.unwrap_or_default() }, path, field)?;
        Ok((place, context.repository.root_of(path).clone()))
    }
}
