//! What a chart is told about its release's history, and what it makes up anew each time.

use serde_json::Value;

use crate::{FieldPath, GroupKind, Json};

/// `.Release.Revision` and `.Release.IsInstall`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Revision {
    pub number: i64,
    pub is_install: bool,
}

impl Revision {
    /// Helm tells every install that it is the first revision, also after an uninstall that kept the history.
    pub const INSTALL: Self = Self { number: 1, is_install: true };

    pub fn upgrade(number: i64) -> Self {
        Self { number, is_install: false }
    }
}

impl Default for Revision {
    fn default() -> Self {
        Self::INSTALL
    }
}

#[derive(Clone, Debug, Default)]
pub struct ReleaseHistory {
    pub next: Revision,
    /// The newest revision, if it is deployed.
    pub current: Option<DeployedRevision>,
}

#[derive(Clone, Debug)]
pub struct DeployedRevision {
    pub rendered_as: Revision,
    pub chart_version: Value,
    pub values: Value,
}

impl DeployedRevision {
    pub fn has_inputs_of(&self, release: &crate::Release) -> bool {
        self.chart_version == release.metadata["version"]
            && (self.values == release.values
                || self.values.entries("").chain(release.values.entries("")).next().is_none())
    }
}

/// A field that chance or time decides, such as a generated key.
#[derive(Clone, Debug)]
pub struct RandomField {
    pub kind: GroupKind,
    /// `None` if the object's name is random too.
    pub name: Option<String>,
    pub path: FieldPath,
}

impl RandomField {
    pub fn is_in(&self, object: &Value) -> bool {
        self.kind == GroupKind::of(object) && self.name.as_ref().is_none_or(|name| name == object.name())
    }
}
