//! What bringup knows of particular operators and platforms. The facts themselves are in `data/`.
//!
//! This crate is internal to bringup. Its interface changes without notice.

mod apis;
pub mod cel;
mod checks;
mod data;
mod disruption;
mod images;
mod invalid_knowledge;
mod kinds;
mod nodes;
mod operators;
mod scheduling;
mod signatures;
mod verify;

use std::collections::BTreeMap;

use bringup_model::{Finding, GroupKind, Json, Stack};
use serde::Deserialize;
use serde_json::Value;

pub use apis::apis_of;
pub use cel::Expression;
pub use checks::{ApiFacts, Autoscalers, Compatibility, CompatibilityRule, Operands, Pitfall, Singleton};
pub use disruption::{DisruptiveChange, Disrupts};
pub use images::ImageField;
pub use invalid_knowledge::INVALID_KNOWLEDGE;
pub use kinds::{DaemonSetRule, KindFacts, Link, Name, ReadyRule, Registration};
pub use operators::OperatorFacts;
pub use scheduling::{Nodes, SchedulingFields, pod_specs};
pub use signatures::{Recognised, Signature};
pub use verify::{Share, VerifyFacts};

use data::{BUILTIN, overlay};

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields, rename_all = "camelCase")]
pub struct Knowledge {
    pub operators: BTreeMap<String, OperatorFacts>,
    /// By `Kind.group`.
    pub kinds: BTreeMap<String, KindFacts>,
    pub platforms: BTreeMap<String, Platform>,
    pub admission_crds: Vec<String>,
    pub admission_crd_annotations: Vec<String>,
    /// By the name of an admission CRD, the kinds whose creation stalls without it. `*` is every namespaced kind.
    pub admission_stalls: BTreeMap<String, Vec<String>>,
    /// The images of OLM itself.
    pub olm: OperatorFacts,
    pub global_catalog_namespaces: Vec<String>,
    pub namespaces_with_operator_group: Vec<String>,
    pub manual_managers: Vec<String>,
    pub owner_marks: BTreeMap<String, String>,
    /// Labels, resources and taints by which a node is known to have a GPU.
    gpu_marks: Vec<String>,
    /// More of them, under a name that users' files may have.
    gpu_node_labels: Vec<String>,
    /// Other resources and node labels that only a pod for the GPU nodes asks for.
    gpu_requests: Vec<String>,
    pub gpu_feature_labels: Vec<String>,
    /// The names of the DaemonSets that set a GPU node up, stage by stage.
    pub node_setup: Vec<Vec<String>>,
    pub apis: Vec<ApiFacts>,
    pub singletons: BTreeMap<String, Singleton>,
    node_facts: BTreeMap<String, Vec<String>>,
    passing_taints: Vec<String>,
    pub node_rule_kinds: Vec<String>,
    pub autoscalers: Autoscalers,
    pub queue_labels: Vec<String>,
    /// The kinds of which a queue makes an object for each workload that it holds.
    pub queue_entries: Vec<String>,
    /// Patterns of the kinds that have a pod's shape in them, and start no pod from it.
    pub podless_kinds: Vec<String>,
    /// By a pattern of their kinds, when the policies of other engines than the API server's refuse something.
    pub enforced_policies: BTreeMap<String, Expression>,
    pub inert_webhooks: Vec<String>,
    pub suppliers: BTreeMap<String, Vec<String>>,
    pub copy_marks: Vec<String>,
    pub csi_drivers: BTreeMap<String, String>,
    pub version_labels: Vec<String>,
    /// The kinds for which Argo CD has a health check of its own.
    pub argo_cd_checks: Vec<String>,
    log_signatures: BTreeMap<String, Signature>,
    pub verify: VerifyFacts,
}

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields, rename_all = "camelCase")]
pub struct Platform {
    /// Parts of the server's version, labels of nodes and API groups, any of which marks the platform.
    pub version_marks: Vec<String>,
    pub node_labels: Vec<String>,
    pub api_groups: Vec<String>,
    pub critical_pods_need_quota: bool,
    pub namespaces_with_critical_quota: Vec<String>,
    /// Whether admission gives a pod a toleration for each extended resource that it requests.
    pub tolerates_extended_resources: bool,
    pub lacks_default_storage_class: bool,
    /// What it serves beyond the built-in kinds.
    pub apis: Vec<ApiFacts>,
    /// Patterns of the objects that it makes by itself.
    pub provides: Vec<String>,
    pub scc: Option<SccPolicy>,
}

/// How a platform admits pods by security context constraints.
#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields, rename_all = "camelCase")]
pub struct SccPolicy {
    /// The one that every pod may use.
    pub default: Value,
    /// The names of the platform's others, from the narrowest to the widest.
    pub stock: Vec<String>,
    pub exempt_namespaces: Vec<String>,
}

impl Knowledge {
    pub fn builtin() -> Self {
        Self::deserialize(&*BUILTIN).expect("the built-in knowledge is valid")
    }

    /// The built-in knowledge with the stack's `knowledge` and `readiness` laid over it.
    pub fn of(stack: &Stack) -> Result<Self, Vec<Finding>> {
        let mut errors = Vec::new();
        let mut data = BUILTIN.clone();
        for addition in &stack.knowledge {
            let fault =
                Self::deserialize(&addition.value).map_or_else(|error| Some(error.to_string()), |own| own.fault());
            errors.extend(fault.map(|fault| {
                INVALID_KNOWLEDGE
                    .error(fault)
                    .label(addition.span.clone(), "")
                    .help("correct the key or the expression that is named")
            }));
            overlay(&mut data, addition.value.clone(), 0);
        }
        let mut knowledge = Self::deserialize(data).unwrap_or_default();
        for rule in &stack.readiness {
            let ready = ReadyRule {
                in_progress: rule.value.in_progress.clone().map(Into::into),
                failed: rule.value.failed.clone().map(Into::into),
                current: Some(rule.value.current.clone().into()),
                ..ReadyRule::default()
            };
            let fault = ready.expressions().find_map(syntax_fault);
            errors.extend(fault.map(|fault| {
                INVALID_KNOWLEDGE
                    .error(fault)
                    .label(rule.span.clone(), "")
                    .help("an expression sees `metadata`, `spec` and `status`, as in `status.phase == \"Bound\"`")
            }));
            knowledge.kinds.entry(rule.value.kind.to_string()).or_default().ready = Some(ready);
        }
        if errors.is_empty() { Ok(knowledge) } else { Err(errors) }
    }

    fn fault(&self) -> Option<String> {
        self.kinds
            .values()
            .flat_map(KindFacts::expressions)
            .chain(self.enforced_policies.values())
            .find_map(syntax_fault)
            .or_else(|| self.log_signatures.iter().find_map(|(name, signature)| signature.fault(name)))
    }

    pub fn kind(&self, kind: &GroupKind) -> Option<&KindFacts> {
        self.kinds.get(&kind.to_string())
    }

    /// The operator that acts on objects of this kind, with its name.
    pub fn operator_of(&self, kind: &GroupKind) -> Option<(&String, &OperatorFacts)> {
        self.operators.iter().find(|(_, operator)| operator.groups.iter().any(|group| *group == kind.group))
    }

    pub fn is_admission_crd(&self, crd: &Value) -> bool {
        self.admission_crds.iter().any(|name| name == crd.name())
            || self.admission_crd_annotations.iter().any(|key| crd.annotation(key) == Some("true"))
    }
}

fn syntax_fault(expression: &Expression) -> Option<String> {
    let error = expression.syntax_error()?.lines().next().unwrap_or_default();
    Some(format!("`{}` is not valid CEL: {error}", &expression.text[..expression.text.floor_char_boundary(200)]))
}

#[cfg(test)]
mod tests {
    use bringup_model::{Source, Spanned, yaml};
    use serde_json::json;

    use super::*;

    fn extended(addition: Value) -> Result<Knowledge, Vec<Finding>> {
        let span = Source::new("bringup.yaml", "x").span(0..1);
        Knowledge::of(&Stack { knowledge: vec![Spanned { value: addition, span }], ..Stack::default() })
    }

    #[test]
    fn every_built_in_expression_compiles() {
        assert_eq!(Knowledge::builtin().fault(), None);
    }

    #[test]
    fn a_user_can_add_an_image_to_a_known_operator() {
        let knowledge = extended(json!({"operators": {"kueue": {"images": ["team/queue"]}}})).unwrap();
        let runs = |image| knowledge.operators["kueue"].runs_in(&json!({"containers": [{"image": image}]}));
        assert!(runs("mirror:5000/team/queue:1") && runs("mirror/kueue@sha256:00") && !runs("mirror/not-kueue:1"));
    }

    #[test]
    fn either_list_of_marks_makes_a_gpu_node() {
        let node = json!({"metadata": {"labels": {"example.com/card": "true"}}});
        assert!(!Knowledge::builtin().is_gpu_node(&node));
        for key in ["gpuMarks", "gpuNodeLabels"] {
            let knowledge = extended(json!({key: ["example.com/card"]})).unwrap();
            assert!(knowledge.is_gpu_node(&node) && knowledge.is_gpu_request("example.com/card"), "{key}");
        }
    }

    #[test]
    fn every_key_of_the_first_release_is_read_and_both_spellings_of_a_path() {
        let text = include_str!("../tests/first-release.yaml");
        let document = yaml::parse_one(&Source::new("test", text), yaml::Dialect::Kubernetes).unwrap().unwrap();
        let knowledge = extended(document.root.into_value()).unwrap();
        let facts = knowledge.kind(&GroupKind::parse("Widget.example.com")).unwrap();
        let widget = json!({"spec": {"secrets": ["a", "b"]}});
        let names: Vec<_> = facts.refers.iter().map(|link| link.names(&widget)).collect();
        assert_eq!((names[0].len(), &names[0]), (2, &names[1]));
        assert!(knowledge.platforms["gke"].critical_pods_need_quota && knowledge.platforms["own"].scc.is_some());
    }

    #[test]
    fn a_misspelt_key_and_broken_cel_are_errors() {
        let error = |addition| extended(addition).unwrap_err()[0].message.clone();
        assert!(error(json!({"kinds": {"A.b": {"redy": {}}}})).contains("unknown field `redy`"));
        assert!(error(json!({"kinds": {"A.b": {"ready": {"current": "status.a =="}}}})).contains("not valid CEL"));
    }
}
