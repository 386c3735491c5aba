//! Which of a payload's manifests belong on a cluster, by their annotations.

use std::collections::BTreeSet;

use bringup_model::{GroupKind, Json, Object, kinds};

use crate::field::Record;

pub(super) const DEFAULT_PROFILE: &str = "self-managed-high-availability";
const INCLUDE: &str = "include.release.openshift.io/";
const FEATURE_SETS: &[&str] = &["Default", "TechPreviewNoUpgrade", "DevPreviewNoUpgrade", "CustomNoUpgrade", "OKD"];
static FEATURE_GATE: GroupKind = GroupKind::known("config.openshift.io", "FeatureGate");

#[derive(Clone)]
pub(super) struct Filter {
    pub(super) profile: String,
    feature_set: &'static str,
    gates: Vec<String>,
    /// None means all.
    capabilities: Option<Vec<String>>,
    major_version: u64,
    exclude: Option<String>,
}

impl Default for Filter {
    fn default() -> Self {
        let profile = DEFAULT_PROFILE.to_owned();
        Self {
            profile,
            feature_set: FEATURE_SETS[0],
            gates: Vec::new(),
            capabilities: None,
            major_version: 4,
            exclude: None,
        }
    }
}

impl Filter {
    pub(super) fn read(record: &Record<'_>) -> Option<Self> {
        let Some(profile) = record.get("profile") else {
            let keys = ["featureSet", "featureGates", "capabilities", "majorVersion", "exclude"];
            let field = keys.into_iter().find_map(|key| record.get(key))?;
            return field.refuse(format!("`{}` needs a `profile`, without which nothing is filtered", field.key));
        };
        let default = Self::default();
        let feature_set = record.get("featureSet").and_then(|field| field.choice(FEATURE_SETS));
        let major_version = record
            .get("majorVersion")
            .and_then(|field| field.text()?.parse().ok().or_else(|| field.expected("a whole number")));
        Some(Self {
            feature_set: feature_set.unwrap_or(default.feature_set),
            gates: record.texts("featureGates"),
            capabilities: record.get("capabilities").map(|_| record.texts("capabilities")),
            major_version: major_version.unwrap_or(default.major_version),
            exclude: record.text("exclude"),
            profile: profile.text()?,
        })
    }

    pub(super) fn includes(&self, object: &Object) -> bool {
        let is_set = |key: String| object.annotation(&key) == Some("true");
        let sets = object.annotation("release.openshift.io/feature-set");
        let gates = object.annotation("release.openshift.io/feature-gate");
        let may_name_versions = object.is(&kinds::CRD) || object.is(&FEATURE_GATE);
        is_set(format!("{INCLUDE}{}", self.profile))
            && !self.exclude.as_ref().is_some_and(|id| is_set(format!("exclude.release.openshift.io/{id}")))
            && (sets.is_none() || gates.is_none())
            && sets.is_none_or(|sets| self.fits_feature_sets(sets))
            && gates.is_none_or(|gates| self.fits_gates(gates))
            && object.annotation("capability.openshift.io/name").is_none_or(|names| self.has_capabilities(names))
            && object
                .annotation("release.openshift.io/major-version")
                .is_none_or(|versions| may_name_versions && self.fits_major_versions(versions))
    }

    fn fits_feature_sets(&self, list: &str) -> bool {
        list.split(',').all(|name| FEATURE_SETS.contains(&name)) && list.split(',').any(|name| name == self.feature_set)
    }

    fn fits_gates(&self, list: &str) -> bool {
        conditions(list).all(|(name, is_wanted)| self.gates.iter().any(|gate| gate == name) == is_wanted)
    }

    fn has_capabilities(&self, list: &str) -> bool {
        let mut names = list.split('+').filter(|name| !name.is_empty());
        self.capabilities.as_ref().is_none_or(|enabled| names.all(|name| enabled.iter().any(|other| other == name)))
    }

    fn fits_major_versions(&self, list: &str) -> bool {
        let parsed = conditions(list).map(|(number, is_wanted)| Some((number.parse::<u64>().ok()?, is_wanted)));
        parsed.collect::<Option<Vec<_>>>().is_some_and(|versions| {
            let contradicts_itself =
                versions.iter().any(|&(number, is_wanted)| versions.contains(&(number, !is_wanted)));
            !contradicts_itself
                && !versions.contains(&(self.major_version, false))
                && (versions.contains(&(self.major_version, true)) || versions.iter().all(|(_, is_wanted)| !is_wanted))
        })
    }
}

/// The items of a list such as `A,-B`, each with whether it is wanted.
fn conditions(list: &str) -> impl Iterator<Item = (&str, bool)> {
    let items = list.split(',').map(str::trim).filter(|item| !item.is_empty());
    items.map(|item| item.strip_prefix('-').map_or((item, true), |name| (name, false)))
}

pub(super) fn profiles(objects: &[Object]) -> BTreeSet<String> {
    let keys = objects.iter().flat_map(|object| object.entries("metadata.annotations"));
    keys.filter_map(|(key, _)| key.strip_prefix(INCLUDE)).map(str::to_owned).collect()
}
