//! Helm's hook annotations.

use serde_json::Value;

use crate::Json;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum HookEvent {
    PreInstall,
    PostInstall,
    PreUpgrade,
    PostUpgrade,
    PreRollback,
    PostRollback,
    PreDelete,
    PostDelete,
    Test,
}

impl HookEvent {
    const ALL: [Self; 9] = [
        Self::PreInstall,
        Self::PostInstall,
        Self::PreUpgrade,
        Self::PostUpgrade,
        Self::PreRollback,
        Self::PostRollback,
        Self::PreDelete,
        Self::PostDelete,
        Self::Test,
    ];

    pub fn name(self) -> &'static str {
        match self {
            Self::PreInstall => "pre-install",
            Self::PostInstall => "post-install",
            Self::PreUpgrade => "pre-upgrade",
            Self::PostUpgrade => "post-upgrade",
            Self::PreRollback => "pre-rollback",
            Self::PostRollback => "post-rollback",
            Self::PreDelete => "pre-delete",
            Self::PostDelete => "post-delete",
            Self::Test => "test",
        }
    }

    pub fn precedes_objects(self) -> bool {
        matches!(self, Self::PreInstall | Self::PreUpgrade | Self::PreRollback)
    }

    pub fn follows_objects(self) -> bool {
        matches!(self, Self::PostInstall | Self::PostUpgrade | Self::PostRollback)
    }

    fn parse(word: &str) -> Option<Self> {
        let word = if word == "test-success" { "test" } else { word };
        Self::ALL.into_iter().find(|event| event.name() == word)
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum DeletePolicy {
    BeforeCreation,
    Succeeded,
    Failed,
}

impl DeletePolicy {
    pub fn name(self) -> &'static str {
        match self {
            Self::BeforeCreation => "before-hook-creation",
            Self::Succeeded => "hook-succeeded",
            Self::Failed => "hook-failed",
        }
    }

    fn parse(word: &str) -> Option<Self> {
        [Self::BeforeCreation, Self::Succeeded, Self::Failed].into_iter().find(|policy| policy.name() == word)
    }
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Hook {
    /// Empty if the annotation names an unknown event, for which Helm drops the whole object.
    pub events: Vec<HookEvent>,
    pub weight: i64,
    pub delete_policies: Vec<DeletePolicy>,
}

impl Hook {
    pub const ANNOTATION: &str = "helm.sh/hook";

    pub fn runs_on_upgrade(&self) -> bool {
        self.events.iter().any(|event| matches!(event, HookEvent::PreUpgrade | HookEvent::PostUpgrade))
    }

    pub fn of(object: &Value) -> Option<Self> {
        let words = |key| Some(object.annotation(key)?.split(',').map(|word| word.trim().to_lowercase()));
        let events: Option<_> = words(Self::ANNOTATION)?.map(|word| HookEvent::parse(&word)).collect();
        let delete_policies = match words("helm.sh/hook-delete-policy") {
            Some(words) => words.filter_map(|word| DeletePolicy::parse(&word)).collect(),
            None => vec![DeletePolicy::BeforeCreation],
        };
        let weight = object.annotation("helm.sh/hook-weight").and_then(|text| text.parse().ok()).unwrap_or_default();
        Some(Self { events: events.unwrap_or_default(), weight, delete_policies })
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn hook(annotations: &Value) -> Hook {
        Hook::of(&json!({"metadata": {"annotations": annotations}})).unwrap()
    }

    #[test]
    fn annotations_are_read_as_helm_reads_them() {
        let read = hook(&json!({"helm.sh/hook": "Pre-Install, test-success", "helm.sh/hook-weight": "1.5"}));
        let events = vec![HookEvent::PreInstall, HookEvent::Test];
        assert_eq!(read, Hook { events, weight: 0, delete_policies: vec![DeletePolicy::BeforeCreation] });
        assert_eq!(hook(&json!({"helm.sh/hook": "pre-install,crd-install"})).events, []);
    }
}
