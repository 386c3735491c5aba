use std::fmt;

use serde::Serialize;

/// Something that a real cluster would have had to do, and that the sandbox took on trust.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
pub struct Assumption {
    pub kind: Assumed,
    /// What it is about, such as `Job monitoring/migrate`.
    pub subject: String,
    /// What is assumed of the subject, as the rest of a sentence.
    pub text: String,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum Assumed {
    /// A pod would have made a Secret or a ConfigMap.
    ObjectMade,
    JobSucceeds,
    WebhookAllows,
    CaInjected,
    /// A controller that only a real cluster has would have done its part.
    PlatformProvides,
    PackageExists,
    UnknownKind,
    /// Something is missing from the sandbox that the real cluster has.
    NotReproduced,
}

impl fmt::Display for Assumption {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "{} {}", self.subject, self.text)
    }
}
