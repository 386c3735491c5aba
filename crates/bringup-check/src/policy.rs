//! Evaluates ValidatingAdmissionPolicies, as far as that can be done without the server.

use bringup_knowledge::Expression;
use bringup_model::{GroupKind, Json, ObjectKey, Selector, kinds};
use bringup_plan::webhook::{Request, Webhook};
use bringup_plan::{FactSource, Query};
use serde_json::{Value, json};

use super::forecast::Forecast;

/// A policy with one of its bindings that deny.
pub(crate) struct Bound<'a> {
    pub(crate) policy: &'a Value,
    pub(crate) binding: &'a Value,
    /// The policy's and the binding's constraints, each as a webhook's entry, since they match alike.
    scopes: Vec<(Value, Value)>,
    conditions: Vec<Expression>,
    validations: Vec<(Expression, &'a Value)>,
}

impl<'a> Bound<'a> {
    pub(crate) fn all(forecast: &Forecast<'a>) -> Vec<Self> {
        let bindings = forecast.objects(&kinds::ADMISSION_POLICY_BINDING, None).into_iter();
        let denying = bindings.filter(|it| it.texts("spec.validationActions").any(|action| action == "Deny"));
        let bound = |binding: &'a Value| {
            let policy = forecast.object(&kinds::ADMISSION_POLICY.named(None, binding.text("spec.policyName")?))?;
            let compiled = |it: &Value| expression(policy, it.text_or_empty("expression"));
            Some(Self {
                policy,
                binding,
                scopes: [policy.at("spec.matchConstraints"), binding.at("spec.matchResources")].map(scope).into(),
                conditions: policy.items("spec.matchConditions").iter().map(compiled).collect(),
                validations: policy.items("spec.validations").iter().map(|it| (compiled(it), it)).collect(),
            })
        };
        denying.filter_map(bound).collect()
    }

    /// By the kind and the operation alone.
    pub(crate) fn covers(&self, request: Request) -> bool {
        let covers =
            |rules: &Value| Webhook::all_of(rules).iter().any(|it| it.covers(request.resource, request.operation));
        self.scopes.iter().all(|(included, _)| covers(included))
    }

    pub(crate) fn matches(&self, request: Request) -> bool {
        let receives = |configuration: &Value| {
            let is_named = |entry: &Value| {
                entry["rules"][0].items("resourceNames").is_empty()
                    || entry["rules"][0].texts("resourceNames").any(|name| name == request.object.name())
            };
            Webhook::all_of(configuration).iter().any(|it| it.receives(request) && is_named(it.entry))
        };
        self.scopes.iter().all(|(included, excluded)| receives(included) && !receives(excluded))
    }

    pub(crate) fn parameter_query(&self, forecast: &Forecast, namespace: Option<&str>) -> Option<Query> {
        let (kind, reference) =
            (GroupKind::of(self.policy.get("spec")?.get("paramKind")?), self.binding.at("spec.paramRef"));
        let is_namespaced = forecast.plan.apis.preferred(&kind)?.namespaced;
        let all = Query::all(&kind, reference.text("namespace").or(namespace).filter(|_| is_namespaced));
        Some(match reference.text("name") {
            Some(name) => Query { name: Some(name.to_owned()), ..all },
            None => all.with_labels(Selector::of(&reference["selector"]).to_string()),
        })
    }

    /// The values of `params` for which it is evaluated. Empty if they aren't known.
    pub(crate) fn parameters(&self, forecast: &Forecast<'a>, namespace: Option<&str>) -> Vec<&'a Value> {
        let Some(query) = self.parameter_query(forecast, namespace) else {
            return if self.policy.has("spec.paramKind") { Vec::new() } else { vec![&Value::Null] };
        };
        let selector = Selector::of(self.binding.at("spec.paramRef.selector"));
        let is_whole =
            |it: &Value| forecast.plan.facts.source != FactSource::Snapshot || forecast.writes(&ObjectKey::of(it));
        let is_meant = |it: &&Value| {
            query.name.as_ref().is_none_or(|name| name == it.name())
                && selector.matches(it.at("metadata.labels"))
                && is_whole(it)
        };
        forecast.objects(&query.kind, query.namespace.as_deref()).into_iter().filter(is_meant).collect()
    }

    /// The message of the first validation that fails, with its expression. What can't be evaluated here passes.
    pub(crate) fn denial(
        &self,
        forecast: &Forecast<'a>,
        request: Request,
        old: Option<&Value>,
    ) -> Option<(String, &str)> {
        let namespace = request.object.namespace();
        let mut variables = request.variables();
        variables["oldObject"] = old.cloned().unwrap_or_default();
        variables["namespaceObject"] = namespace
            .map(|name| json!({"metadata": {"name": name, "labels": request.namespace_labels}}))
            .unwrap_or_default();
        if let Some(own) = namespace
            .and_then(|name| forecast.object(&kinds::NAMESPACE.named(None, name)))
            .filter(|it| it.has("metadata.annotations"))
        {
            variables["namespaceObject"]["metadata"]["annotations"] = own.at("metadata.annotations").clone();
        }
        self.parameters(forecast, namespace).into_iter().find_map(|parameters| {
            variables["params"] = parameters.clone();
            self.conditions.iter().all(|it| it.holds(&variables)).then_some(())?;
            let (failed, entry) = self.validations.iter().find(|(it, _)| it.evaluate(&variables) == Ok(false))?;
            let computed =
                entry.text("messageExpression").and_then(|it| expression(self.policy, it).render(&variables));
            let fallback = || format!("failed expression: {}", entry.text_or_empty("expression"));
            Some((computed.or(entry.text("message").map(str::to_owned)).unwrap_or_else(fallback), failed.text.as_str()))
        })
    }
}

/// With the policy's variables written in. Each may use those before it.
fn expression(policy: &Value, text: &str) -> Expression {
    /// Variables that each use the one before twice would double the text again and again.
    const MAX_BYTES: usize = 1 << 20;
    let inline = |text: String, variable: &Value| {
        let usage = format!("variables.{}", variable.text_or_empty("name"));
        let definition = format!("({})", variable.text_or_empty("expression"));
        let mut parts = text.split(&usage);
        let mut done = parts.next().unwrap_or_default().to_owned();
        for rest in parts {
            let is_longer_name = rest.starts_with(|c: char| c.is_alphanumeric() || c == '_');
            done.push_str(if is_longer_name || done.len() > MAX_BYTES { &usage } else { &definition });
            done.push_str(rest);
        }
        done
    };
    policy.items("spec.variables").iter().rev().fold(text.to_owned(), inline).into()
}

/// What the constraints include and exclude, as webhook configurations with one entry for each rule.
fn scope(constraints: &Value) -> (Value, Value) {
    let entries = |rules: &[Value]| {
        let entry = |rule: &Value| {
            let shared = ["namespaceSelector", "objectSelector", "matchPolicy"].map(|it| (it, constraints[it].clone()));
            shared.into_iter().chain([("rules", json!([rule]))]).collect::<Value>()
        };
        json!({"webhooks": rules.iter().map(entry).collect::<Value>()})
    };
    let everything = [json!({"apiGroups": ["*"], "apiVersions": ["*"], "operations": ["*"], "resources": ["*"]})];
    let included = Some(constraints.items("resourceRules")).filter(|it| !it.is_empty()).unwrap_or(&everything);
    (entries(included), entries(constraints.items("excludeResourceRules")))
}

/// Whether a policy of the cluster may look at this request.
pub(crate) fn is_watched(forecast: &Forecast, request: Request) -> bool {
    let mut policies = forecast.plan.facts.store.list(&kinds::ADMISSION_POLICY, None);
    policies.any(|it| {
        Webhook::all_of(&scope(it.at("spec.matchConstraints")).0)
            .iter()
            .any(|it| it.covers(request.resource, request.operation))
    })
}
