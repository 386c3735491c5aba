//! What is known of one kind: when it is ready, what it needs and makes, and what its operator does for it.

use bringup_model::{FieldPath, GroupKind, Json};
use serde::{Deserialize, Deserializer};
use serde_json::Value;

use super::{Compatibility, Disrupts, Operands, Pitfall, SchedulingFields};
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
    /// The kinds, as `Kind.group`, of which its operator makes objects that it owns.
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
    pub compatibility: Option<Compatibility>,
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
    /// It reports an error that its operator keeps trying to get past.
    pub troubled: Option<Expression>,
    /// By its user, or by a queue.
    pub suspended: Option<Expression>,
    /// Whether its `observedGeneration` can't be trusted.
    pub undated: bool,
    pub daemon_sets: Option<DaemonSetRule>,
}

/// For a kind whose operator equips nodes with DaemonSets.
#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields, rename_all = "camelCase")]
pub struct DaemonSetRule {
    /// Label selectors, any of which takes a node that the operator hasn't finished with.
    pub busy_nodes: Vec<Value>,
    /// The object's field whose labels tell its nodes from others'.
    pub node_selector: Option<String>,
    /// When the operator leaves it to a person to delete outdated pods.
    pub manual: Option<Expression>,
    /// Whether it never becomes ready while a DaemonSet has no node.
    pub need_nodes: bool,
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
    /// Whether it means nothing on a cluster without the other kind.
    #[serde(default, rename = "ifServed")]
    pub if_served: bool,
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

    /// Whether its operator is known to keep Deployments, StatefulSets or DaemonSets running for it.
    pub fn has_workloads(&self) -> bool {
        self.operands.iter().any(|kind| GroupKind::parse(kind).group == "apps")
            || self.ready.as_ref().is_some_and(|rule| rule.daemon_sets().is_some())
    }

    pub fn expressions(&self) -> impl Iterator<Item = &Expression> {
        let of_links = self.produces.iter().chain(&self.refers).chain(&self.after).flat_map(|link| &link.when);
        let of_changes =
            self.disrupts.iter().flat_map(|it| &it.changes).flat_map(|it| it.unless.iter().chain(&it.when));
        let of_pitfalls = self.pitfalls.iter().flat_map(|pitfall| pitfall.any_node.iter().chain([&pitfall.when]));
        let of_operands = self.operand_pods.iter().flat_map(|pods| &pods.privileged);
        let of_readiness = self.ready.iter().flat_map(ReadyRule::expressions);
        let of_facts = self.compatibility.iter().flat_map(|it| it.facts.values()).flat_map(|fact| &fact.unless);
        let of_images = self.images.iter().flat_map(|image| &image.suffixes);
        of_readiness
            .chain(of_links)
            .chain(of_changes)
            .chain(of_pitfalls)
            .chain(of_operands)
            .chain(of_facts)
            .chain(of_images)
    }
}

impl ReadyRule {
    /// Whether an expression names this field of the status.
    pub fn reads(&self, field: &str) -> bool {
        self.expressions().any(|it| it.text.contains(&format!("status.{field}")))
    }

    pub fn expressions(&self) -> impl Iterator<Item = &Expression> {
        let own = [&self.in_progress, &self.failed, &self.current, &self.idle, &self.troubled, &self.suspended];
        own.into_iter().flatten().chain(self.daemon_sets.iter().flat_map(|it| &it.manual))
    }

    /// A kind that can be idle has DaemonSets.
    pub fn daemon_sets(&self) -> Option<&DaemonSetRule> {
        static PLAIN: DaemonSetRule =
            DaemonSetRule { busy_nodes: Vec::new(), node_selector: None, manual: None, need_nodes: false };
        self.daemon_sets.as_ref().or(self.idle.as_ref().map(|_| &PLAIN))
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
