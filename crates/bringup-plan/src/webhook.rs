//! Which requests an admission webhook receives.

use bringup_knowledge::Expression;
use bringup_model::{ApiResource, Json, ObjectKey, Selector, kinds};
use serde_json::{Value, json};

/// One entry of a mutating or validating webhook configuration.
#[derive(Debug)]
pub struct Webhook<'a> {
    pub entry: &'a Value,
    namespaces: Selector,
    pub(crate) objects: Selector,
    conditions: Vec<Expression>,
}

/// A write, as far as a webhook's matching looks at it.
#[derive(Clone, Copy, Debug)]
pub struct Request<'a> {
    pub resource: &'a ApiResource,
    pub object: &'a Value,
    /// `CREATE`, `UPDATE` or `DELETE`.
    pub operation: &'a str,
    /// The labels of the object's namespace, or its own if it is one. Null for other cluster-wide objects.
    pub namespace_labels: &'a Value,
}

impl<'a> Webhook<'a> {
    pub fn all_of(configuration: &'a Value) -> Vec<Self> {
        let webhook = |entry: &'a Value| Self {
            entry,
            namespaces: Selector::of(&entry["namespaceSelector"]),
            objects: Selector::of(&entry["objectSelector"]),
            conditions: entry
                .items("matchConditions")
                .iter()
                .map(|it| it.text_or_empty("expression").to_owned().into())
                .collect(),
        };
        configuration.items("webhooks").iter().map(webhook).collect()
    }

    pub fn name(&self) -> &'a str {
        self.entry.text_or_empty("name")
    }

    pub fn fails_closed(&self) -> bool {
        self.entry["failurePolicy"] != "Ignore"
    }

    pub fn service(&self) -> Option<ObjectKey> {
        service_of(&self.entry["clientConfig"])
    }

    /// Whether it takes only objects, or namespaces, that carry a label.
    pub fn is_opt_in(&self) -> bool {
        self.objects.needs_a_label() || self.namespaces.needs_a_label()
    }

    pub fn covers(&self, resource: &ApiResource, operation: &str) -> bool {
        let scope = if resource.namespaced { "Namespaced" } else { "Cluster" };
        let is_exempt = resource.kind.group == kinds::MUTATING_WEBHOOKS.group;
        !is_exempt
            && self.entry.items("rules").iter().any(|rule| {
                let lists = |field, wanted: &str| rule.texts(field).any(|listed| listed == wanted || listed == "*");
                lists("apiGroups", &resource.kind.group)
                    && lists("operations", operation)
                    && (self.entry["matchPolicy"] != "Exact" || lists("apiVersions", &resource.version))
                    && rule.text("scope").is_none_or(|listed| listed == scope || listed == "*")
                    && rule.texts("resources").any(|listed| {
                        let name = listed.strip_suffix("/*").unwrap_or(listed);
                        name == resource.plural || name == "*"
                    })
            })
    }

    /// A match condition that can't be evaluated here, such as one on the user, counts as met.
    pub fn receives(&self, request: Request) -> bool {
        self.covers(request.resource, request.operation)
            && self.objects.matches(request.object.at("metadata.labels"))
            && (request.namespace_labels.is_null() || self.namespaces.matches(request.namespace_labels))
            && (self.conditions.is_empty() || {
                let variables = request.variables();
                self.conditions.iter().all(|condition| condition.evaluate(&variables).unwrap_or(true))
            })
    }
}

impl Request<'_> {
    pub fn variables(self) -> Value {
        let (kind, version, plural) = (&self.resource.kind, &self.resource.version, &self.resource.plural);
        json!({"object": self.object, "request": {
            "operation": self.operation,
            "name": self.object.name(),
            "namespace": self.object.namespace().unwrap_or_default(),
            "kind": {"group": kind.group, "version": version, "kind": kind.kind},
            "resource": {"group": kind.group, "version": version, "resource": plural},
        }})
    }
}

/// The Service in a webhook's `clientConfig` or in an APIService's `spec`.
pub fn service_of(client: &Value) -> Option<ObjectKey> {
    Some(kinds::SERVICE.named(client.text("service.namespace"), client.text("service.name")?))
}

/// The ways to reach one backend. A validating webhook sees only a valid object, so any of them may fall short.
#[derive(Clone, Debug)]
pub struct Probe {
    /// The names of the webhooks that it serves.
    pub webhooks: Vec<String>,
    pub candidates: Vec<(ApiResource, Value)>,
}
