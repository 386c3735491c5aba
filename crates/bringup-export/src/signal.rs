//! Readiness rules in the two simple shapes that every deployer can be told.

use bringup_knowledge::ReadyRule;
use bringup_knowledge::cel::ast::operators::{EQUALS, IN, LOGICAL_AND, LOGICAL_OR};
use bringup_knowledge::cel::ast::{ComprehensionExpr, Expr, LiteralValue};

/// Its words hold only letters, digits and `_.-/`, so they are safe in JSONPath, CEL and Lua.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) enum Signal {
    /// This condition is true.
    Condition(String),
    /// The field at this path has one of these values.
    Field(String, Vec<String>),
}

impl Signal {
    /// Of alternatives, those that don't read the status are for the caller to try on the object as it is written.
    /// Of several demands, the first simple one stands for all.
    pub(crate) fn of(rule: &ReadyRule) -> Option<Self> {
        if let Some(condition) = &rule.condition {
            return is_word(condition).then(|| Self::Condition(condition.clone()));
        }
        let mut alternatives = operands(rule.current.as_ref()?.syntax()?, LOGICAL_OR);
        alternatives.retain(|it| may_read_status(it));
        let [only] = alternatives[..] else { return None };
        operands(only, LOGICAL_AND).into_iter().find_map(Self::of_demand)
    }

    fn of_demand(demand: &Expr) -> Option<Self> {
        if let Expr::Comprehension(search) = demand {
            return sought_condition(search).map(Self::Condition);
        }
        let (field, values) = match (arguments(demand, EQUALS), arguments(demand, IN)) {
            (Some((field, Expr::Literal(LiteralValue::Boolean(flag)))), _) if *flag.inner() => {
                (field, vec!["true".to_owned()])
            }
            (Some((field, value)), _) => (field, vec![word(value)?]),
            (_, Some((field, Expr::List(list)))) => {
                (field, list.elements.iter().map(|it| word(&it.expr)).collect::<Option<_>>()?)
            }
            _ => (demand, vec!["true".to_owned()]),
        };
        let path = path(field).filter(|it| it.starts_with("status.") && is_word(it) && !values.is_empty())?;
        Some(Self::Field(path, values))
    }
}

/// The `X` of `status.conditions.exists(c, c.type == 'X' && c.status == 'True')`. Only `exists` joins its steps by `||`.
fn sought_condition(search: &ComprehensionExpr) -> Option<String> {
    let (_, test) = arguments(&search.loop_step.expr, LOGICAL_OR)?;
    let tests = operands(test, LOGICAL_AND);
    let value_of = |name: &str| {
        let field = format!("{}.{name}", search.iter_var);
        let mut comparisons = tests.iter().filter_map(|it| arguments(it, EQUALS));
        word(comparisons.find(|(left, _)| path(left).as_ref() == Some(&field))?.1)
    };
    let is_simple =
        path(&search.iter_range.expr)? == "status.conditions" && tests.len() == 2 && value_of("status")? == "True";
    value_of("type").filter(|_| is_simple)
}

fn arguments<'a>(expression: &'a Expr, operator: &str) -> Option<(&'a Expr, &'a Expr)> {
    let Expr::Call(call) = expression else { return None };
    let [left, right] = &call.args[..] else { return None };
    (call.func_name == operator).then_some((&left.expr, &right.expr))
}

fn operands<'a>(expression: &'a Expr, operator: &str) -> Vec<&'a Expr> {
    arguments(expression, operator).map_or_else(
        || vec![expression],
        |(left, right)| [operands(left, operator), operands(right, operator)].concat(),
    )
}

fn path(expression: &Expr) -> Option<String> {
    match expression {
        Expr::Ident(name) => Some(name.clone()),
        Expr::Select(select) if !select.test => Some(format!("{}.{}", path(&select.operand.expr)?, select.field)),
        _ => None,
    }
}

fn word(expression: &Expr) -> Option<String> {
    let Expr::Literal(LiteralValue::String(text)) = expression else { return None };
    is_word(text).then(|| text.inner().to_owned())
}

fn is_word(text: &str) -> bool {
    !text.is_empty() && text.chars().all(|c| c.is_alphanumeric() || "_.-/".contains(c))
}

fn may_read_status(expression: &Expr) -> bool {
    match expression {
        Expr::Ident(name) => name == "status",
        Expr::Literal(_) => false,
        Expr::Select(select) => may_read_status(&select.operand.expr),
        Expr::Call(call) => call.target.as_deref().into_iter().chain(&call.args).any(|it| may_read_status(&it.expr)),
        Expr::List(list) => list.elements.iter().any(|it| may_read_status(&it.expr)),
        Expr::Comprehension(it) => may_read_status(&it.iter_range.expr) || may_read_status(&it.loop_step.expr),
        Expr::Map(_) | Expr::Struct(_) | Expr::Unspecified => true,
    }
}

#[cfg(test)]
mod tests {
    use bringup_knowledge::Knowledge;

    use super::*;

    fn parse(text: &str) -> Option<Signal> {
        Signal::of(&ReadyRule { current: Some(text.to_owned().into()), ..ReadyRule::default() })
    }

    #[test]
    fn simple_expressions_are_understood_and_no_others() {
        let field = |values: &[&str]| {
            Some(Signal::Field("status.state".to_owned(), values.iter().map(|it| (*it).to_owned()).collect()))
        };
        assert_eq!(parse("status.state == 'ready'"), field(&["ready"]));
        assert_eq!(parse("status.state in ['ready', \"ignore\"]"), field(&["ready", "ignore"]));
        assert_eq!(parse("status.state"), field(&["true"]));
        assert_eq!(parse("spec.name == 'a || status' || (status.state == 'ready' && status.a > 1)"), field(&["ready"]));
        let condition = "status.conditions.exists(c, c.status == 'True' && c.type == 'Up')";
        assert_eq!(parse(condition), Some(Signal::Condition("Up".to_owned())));
        assert_eq!(parse(&condition.replace("exists", "all")), None);
        for other in [
            "status.state != 'a'",
            "status.a == 'b' || status.c",
            "has(status.a)",
            "status.state == 'all good'",
            "status.a == spec.a",
        ] {
            assert_eq!(parse(other), None, "{other}");
        }
    }

    #[test]
    fn the_rules_of_the_gpu_stack_can_be_exported() {
        let knowledge = Knowledge::builtin();
        for kind in [
            "ClusterPolicy.nvidia.com",
            "NicClusterPolicy.mellanox.com",
            "ClusterQueue.kueue.x-k8s.io",
            "Issuer.cert-manager.io",
        ] {
            assert!(knowledge.kinds[kind].ready.as_ref().and_then(Signal::of).is_some(), "{kind}");
        }
    }
}
