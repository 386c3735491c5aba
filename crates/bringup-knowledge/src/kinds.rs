//! What is known of one kind: when it is ready, what it needs and makes, and what its operator does for it.

use bringup_model::{FieldPath, GroupKind, Json};
use serde::{Deserialize, Deserializer};
use serde_json::Value;

use super::{Disrupts, Operands, Pitfall, SchedulingFields};
use crate::Expression;
use crate::ImageField;

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields, rename_all = "camelCase")]
pub struct KindFacts {
    pub ready: Option<ReadyRule>,
    /// Objects that exist once it is ready.
    pub produces: Vec<Link>,
    /// Objects that it can't become ready without.
    pub refers: Vec<Link>,
    /// Kinds whose objects in the stack must be ready first.
    pub after: Vec<Link>,
    /// The custom kinds, as `Kind.group`, of which its operator makes objects that it owns.
    pub operands: Vec<String>,
    /// Whether its operator acts only on the oldest object of the kind.
    pub singleton: bool,
    pub registers: Option<Registration>,
    /// The priority class of the pods that its operator makes for it.
    pub operand_priority_class: Option<Name>,
    pub node_labels: Vec<String>,
    pub node_resources: Vec<String>,
    pub needs_node_labels: Vec<String>,
    pub operand_pods: Option<Operands>,
    /// The fields that hold the spec of a claim.
    pub claims: Vec<String>,
    pub pitfalls: Vec<Pitfall>,
    pub images: Vec<ImageField>,
    pub scheduling: SchedulingFields,
    pub disrupts: Option<Disrupts>,
}

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields, rename_all = "camelCase")]
pub struct ReadyRule {
    /// Ready as soon as the server has it.
    pub stored: bool,
    /// Ready once this condition is true.
    pub condition: Option<String>,
    pub in_progress: Option<Expression>,
    pub failed: Option<Expression>,
    pub current: Option<Expression>,
    /// Ready, but running on no GPU node.
    pub idle: Option<Expression>,
}

/// A name that an object has at `path`, or else the fixed `name`.
#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Name {
    pub path: Option<String>,
    pub name: Option<String>,
}

#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Link {
    #[serde(deserialize_with = "group_kind")]
    pub kind: GroupKind,
    pub path: Option<String>,
    pub name: Option<String>,
    pub when: Option<Expression>,
    #[serde(default)]
    pub optional: bool,
}

/// A kind whose CRD an operator makes from the object.
#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields, rename_all = "camelCase")]
pub struct Registration {
    pub group: String,
    pub kind_path: String,
}

fn group_kind<'de, D: Deserializer<'de>>(deserializer: D) -> Result<GroupKind, D::Error> {
    Ok(GroupKind::parse(&String::deserialize(deserializer)?))
}

impl KindFacts {
    /// Whether anything is known of what its operator does, and not only of where its fields are.
    pub fn has_known_behaviour(&self) -> bool {
        self.ready.is_some() || !self.produces.is_empty() || !self.refers.is_empty()
    }

    pub fn expressions(&self) -> impl Iterator<Item = &Expression> {
        let of_links = self.produces.iter().chain(&self.refers).chain(&self.after).flat_map(|link| &link.when);
        let of_changes =
            self.disrupts.iter().flat_map(|it| &it.changes).flat_map(|it| it.unless.iter().chain(&it.when));
        let of_pitfalls = self.pitfalls.iter().flat_map(|pitfall| pitfall.any_node.iter().chain([&pitfall.when]));
        let of_operands = self.operand_pods.iter().flat_map(|pods| &pods.privileged);
        let of_readiness = self.ready.iter().flat_map(ReadyRule::expressions);
        of_readiness.chain(of_links).chain(of_changes).chain(of_pitfalls).chain(of_operands)
    }
}

impl ReadyRule {
    /// Whether an expression names this field of the status.
    pub fn reads(&self, field: &str) -> bool {
        self.expressions().any(|it| it.text.contains(&format!("status.{field}")))
    }

    pub fn expressions(&self) -> impl Iterator<Item = &Expression> {
        [&self.in_progress, &self.failed, &self.current, &self.idle].into_iter().flatten()
    }
}

impl Name {
    pub fn read(&self, object: &Value) -> Option<String> {
        names(self.path.as_deref(), self.name.as_deref(), object).into_iter().next().map(|(_, name)| name)
    }
}

impl Link {
    pub fn applies(&self, object: &Value) -> bool {
        self.when.as_ref().is_none_or(|when| when.holds(object))
    }

    /// The names that it links to from this object, each with the field that has it.
    pub fn names(&self, object: &Value) -> Vec<(FieldPath, String)> {
        let found = names(self.path.as_deref(), self.name.as_deref(), object);
        if found.is_empty() || self.applies(object) { found } else { Vec::new() }
    }
}

fn names(path: Option<&str>, fallback: Option<&str>, object: &Value) -> Vec<(FieldPath, String)> {
    let fields = path.into_iter().flat_map(|path| FieldPath::from(path).expand(object));
    let found: Vec<_> = fields.filter_map(|(path, value)| Some((path, value.text("")?.to_owned()))).collect();
    if found.is_empty() {
        fallback.map(|name| (FieldPath::default(), name.to_owned())).into_iter().collect()
    } else {
        found
    }
}
