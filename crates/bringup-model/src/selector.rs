//! Label selectors, and the node selector requirements that extend them.

use std::fmt;

use serde_json::Value;

use crate::Json;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Operator {
    In,
    NotIn,
    Exists,
    DoesNotExist,
    Gt,
    Lt,
    /// Kubernetes refuses it, so it matches nothing.
    Unknown,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Requirement {
    pub key: String,
    pub operator: Operator,
    pub values: Vec<String>,
}

impl Requirement {
    /// Reads an item of `matchExpressions` or `matchFields`.
    pub fn of(expression: &Value) -> Self {
        let operator = match expression.text_or_empty("operator") {
            "In" => Operator::In,
            "NotIn" => Operator::NotIn,
            "Exists" => Operator::Exists,
            "DoesNotExist" => Operator::DoesNotExist,
            "Gt" => Operator::Gt,
            "Lt" => Operator::Lt,
            _ => Operator::Unknown,
        };
        let values = expression.texts("values").map(str::to_owned).collect();
        Self { key: expression.text_or_empty("key").to_owned(), operator, values }
    }

    pub fn accepts(&self, label: Option<&str>) -> bool {
        let is_listed = || label.is_some_and(|label| self.values.iter().any(|value| value == label));
        let numbers = || Some((label?.parse::<i64>().ok()?, self.values.first()?.parse::<i64>().ok()?));
        match self.operator {
            Operator::In => is_listed(),
            Operator::NotIn => !is_listed(),
            Operator::Exists => label.is_some(),
            Operator::DoesNotExist => label.is_none(),
            Operator::Gt => numbers().is_some_and(|(label, bound)| label > bound),
            Operator::Lt => numbers().is_some_and(|(label, bound)| label < bound),
            Operator::Unknown => false,
        }
    }
}

impl fmt::Display for Requirement {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (key, values) = (&self.key, self.values.join(","));
        match self.operator {
            Operator::In if self.values.len() == 1 => write!(f, "{key}={values}"),
            Operator::In => write!(f, "{key} in ({values})"),
            Operator::NotIn => write!(f, "{key} notin ({values})"),
            Operator::Exists | Operator::Unknown => f.write_str(key),
            Operator::DoesNotExist => write!(f, "!{key}"),
            Operator::Gt => write!(f, "{key}>{values}"),
            Operator::Lt => write!(f, "{key}<{values}"),
        }
    }
}

/// All requirements must hold, so the empty selector matches everything.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Selector(pub Vec<Requirement>);

impl Selector {
    /// Reads `matchLabels` and `matchExpressions`.
    pub fn of(selector: &Value) -> Self {
        let mut all = Self::of_labels(&selector["matchLabels"]);
        all.0.extend(selector.items("matchExpressions").iter().map(Requirement::of));
        all
    }

    /// Reads a plain map, as a Service's selector or a pod's `nodeSelector` is.
    pub fn of_labels(labels: &Value) -> Self {
        let equals = |(key, value): (&String, &Value)| Requirement {
            key: key.clone(),
            operator: Operator::In,
            values: vec![value.as_str().unwrap_or_default().to_owned()],
        };
        Self(labels.entries("").map(equals).collect())
    }

    pub fn matches(&self, labels: &Value) -> bool {
        self.0.iter().all(|requirement| requirement.accepts(labels[&requirement.key].as_str()))
    }

    /// Whether it takes only what has opted in by a label.
    pub fn needs_a_label(&self) -> bool {
        self.0.iter().any(|requirement| !requirement.accepts(None))
    }
}

/// As the `labelSelector` parameter of a request takes it.
impl fmt::Display for Selector {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0.iter().map(Requirement::to_string).collect::<Vec<_>>().join(","))
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn a_missing_label_satisfies_only_the_negative_operators() {
        let selector = |operator| {
            Selector::of(&json!({"matchExpressions": [{"key": "a", "operator": operator, "values": ["2"]}]}))
        };
        let verdicts = |operator| {
            [json!(null), json!({"a": "2"}), json!({"a": "3"})].map(|labels| selector(operator).matches(&labels))
        };
        assert_eq!(verdicts("In"), [false, true, false]);
        assert_eq!(verdicts("NotIn"), [true, false, true]);
        assert_eq!(verdicts("DoesNotExist"), [true, false, false]);
        assert_eq!(verdicts("Gt"), [false, false, true]);
        assert!(selector("Exists").needs_a_label() && !selector("NotIn").needs_a_label());
    }
}
