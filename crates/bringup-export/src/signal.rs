//! Readiness rules in the two simple shapes that every deployer can be told.

use std::sync::LazyLock;

use bringup_knowledge::ReadyRule;
use regex::Regex;

/// Its words hold only letters, digits and `_.-/`, so they are safe in JSONPath, CEL and Lua.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) enum Signal {
    /// This condition is true.
    Condition(String),
    /// The field at this path has one of these values.
    Field(String, Vec<String>),
}

static SHAPES: LazyLock<[Regex; 3]> = LazyLock::new(|| {
    let word = r#"['"][\w./-]+['"]"#;
    [
        format!(r#"^status\.conditions\.exists\(\w+,\w+\.type==({word})&&\w+\.status==['"]True['"]\)$"#),
        format!(r"^(status(?:\.\w+)+)(?:==({word}|true))?$"),
        format!(r"^(status(?:\.\w+)+)in\[((?:{word},?)+)\]$"),
    ]
    .map(|pattern| Regex::new(&pattern).expect("the patterns are valid"))
});

impl Signal {
    /// Of alternatives, those that don't read the status are for the caller to try on the object as it is written.
    /// Of several demands, the first simple one stands for all.
    pub(crate) fn of(rule: &ReadyRule) -> Option<Self> {
        if let Some(condition) = &rule.condition {
            return Self::parse(&format!("status.conditions.exists(c, c.type == '{condition}' && c.status == 'True')"));
        }
        let mut alternatives =
            operands(&rule.current.as_ref()?.text, "||").into_iter().filter(|it| it.contains("status"));
        let only = alternatives.next().filter(|_| alternatives.next().is_none())?;
        operands(only, "&&").into_iter().find_map(Self::parse)
    }

    fn parse(text: &str) -> Option<Self> {
        if text.split(['\'', '"']).skip(1).step_by(2).any(|quoted| quoted.contains(' ')) {
            return None;
        }
        let text: String = text.split_whitespace().collect();
        let unquoted = |word: &str| word.trim_matches(['\'', '"']).to_owned();
        let [condition, equal, among] = &*SHAPES;
        if let Some(found) = condition.captures(&text) {
            return Some(Self::Condition(unquoted(&found[1])));
        }
        let found = among.captures(&text).or_else(|| equal.captures(&text))?;
        let values = found.get(2).map_or("true", |values| values.as_str()).split_terminator(',');
        Some(Self::Field(found[1].to_owned(), values.map(unquoted).collect()))
    }
}

/// Splits at an operator, outside all brackets.
fn operands<'a>(text: &'a str, operator: &str) -> Vec<&'a str> {
    let is_outside = |at: &usize| text[..*at].matches(['(', '[']).count() == text[..*at].matches([')', ']']).count();
    let mut start = 0;
    let ends = text.match_indices(operator).map(|(at, _)| at).filter(is_outside).chain([text.len()]);
    ends.map(|end| &text[std::mem::replace(&mut start, end + operator.len())..end]).collect()
}

#[cfg(test)]
mod tests {
    use bringup_knowledge::Knowledge;

    use super::*;

    #[test]
    fn simple_expressions_are_understood_and_no_others() {
        let field = |values: &[&str]| {
            Some(Signal::Field("status.state".to_owned(), values.iter().map(|it| (*it).to_owned()).collect()))
        };
        assert_eq!(Signal::parse("status.state == 'ready'"), field(&["ready"]));
        assert_eq!(Signal::parse("status.state in ['ready', \"ignore\"]"), field(&["ready", "ignore"]));
        assert_eq!(Signal::parse("status.state"), field(&["true"]));
        for other in
            ["status.state != 'a'", "status.a == 'b' && status.c", "status.state == 'all good'", "status.a == spec.a"]
        {
            assert_eq!(Signal::parse(other), None, "{other}");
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
