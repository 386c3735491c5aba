//! How an operator is recognised, and what it does beyond its kinds.

use std::collections::BTreeMap;

use bringup_model::{Json, Version, glob};
use serde::Deserialize;
use serde_json::Value;

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields, rename_all = "camelCase")]
pub struct OperatorFacts {
    /// Endings of its images' paths, so that a mirror's prefix doesn't matter.
    pub images: Vec<String>,
    /// Its OLM packages.
    pub packages: Vec<String>,
    /// The API groups whose objects it acts on.
    pub groups: Vec<String>,
    /// Whether it creates the CRDs of its groups itself.
    pub registers_crds: bool,
    /// The annotations that ask it for a CA bundle, each with the kind of object that the annotation names.
    pub injects_ca: BTreeMap<String, String>,
    pub node_labels: Vec<String>,
    pub node_resources: Vec<String>,
}

/// An image's path and its tag.
fn split(image: &str) -> (&str, &str) {
    let image = image.split('@').next().unwrap_or_default();
    image.rsplit_once(':').filter(|(_, tag)| !tag.contains('/')).unwrap_or((image, ""))
}

impl OperatorFacts {
    pub fn runs_in(&self, pod_spec: &Value) -> bool {
        self.image_in(pod_spec).is_some()
    }

    pub fn image_in<'a>(&self, pod_spec: &'a Value) -> Option<&'a str> {
        pod_spec.items("containers").iter().map(|container| container.text_or_empty("image")).find(|image| {
            let mut endings = std::iter::successors(Some(split(image).0), |rest| Some(rest.split_once('/')?.1));
            endings.any(|ending| self.images.iter().any(|pattern| glob(pattern, ending)))
        })
    }

    /// By its image's tag, or else by the ClusterServiceVersion that owns the workload, since OLM pins digests.
    pub fn version_in(&self, workload: &Value) -> Option<Version> {
        // A commit's hash may start with digits too.
        let parse = |text: &str| Version::parse(text).filter(|_| text.contains('.'));
        let tag = split(self.image_in(workload.at("spec.template.spec"))?).1;
        parse(tag).or_else(|| parse(workload.label("olm.owner")?.split_once(".v")?.1))
    }
}
